// gk-predict: applies a saved model to a stream of rows. Reading, scoring and writing each have a
// thread, and share the pool for their loops.
#include "cmd/cli/file_clashes.h"
#include "cmd/cli/report.h"
#include "cmd/predict/results.h"
#include "common/clock.h"
#include "common/error.h"
#include "io/progress.h"
#include "runtime/relay.h"

typedef enum {
    KEY_MODEL = 'm',
    KEY_PROBA = GK_FIRST_LONG_KEY,
    KEY_TOP,
} flag_key;

static const gk_flag flags[] = {
    {KEY_MODEL, "model", "FILE", "from gk-lrtrain or gk-kmeans"},
    {KEY_PROBA, "proba", NULL, "add each class's probability, as p_CLASS"},
    {KEY_TOP, "top", "N", "give the N likeliest classes (default 1)"},
    {0},
};

// A batch as it is passed from thread to thread, with the totals so far.
typedef struct {
    gk_table *table;
    gk_scored scored;
    gk_scoring_totals scoring;
    double read_seconds;
} parcel;

typedef struct {
    gk_options shared;
    const char *model_path;
    const char *classifier_flag; // one that a k-means model cannot honour
    gk_result_layout layout;

    gk_scorer scorer;
    gk_relay *writing;
    gk_row_writer *writer;
    gk_output *output;

    // Totals up to the batch being written. Only the writing thread touches it, as that is the
    // thread that meets a closed pipe and must then write the report.
    gk_report report;
} command;

static void take_flag(void *context, int key, gk_argument argument) {
    command *run = context;
    switch ((flag_key)key) {
    case KEY_MODEL:
        run->model_path = gk_argument_text(argument);
        return;
    case KEY_PROBA:
        run->layout.probabilities = true;
        break;
    case KEY_TOP:
        run->layout.top = gk_argument_integer(argument, 1, SIZE_MAX);
        break;
    }
    run->classifier_flag = argument.flag;
}

static const gk_tool tool = {
    .name = "gk-predict",
    .synopsis = "--model FILE [OPTION]... [FILE]...",
    .summary = "Apply a saved model to a stream. Each row is written back with its cluster and\n"
               "distance, or with its prediction and confidence.\n",
    .examples = "  zcat today.csv.gz | gk-predict -m segments.gk > today-segmented.csv\n"
                "  gk-predict -m churn.gk --threshold 0.2 --brief --id customer accounts.csv\n"
                "  gk-predict -m species.gk --proba holdout.csv | gk-eval --label species\n",
    .shared_flags = GK_FLAGS_MODEL_FEATURES | GK_FLAGS_ID | GK_FLAGS_LABEL | GK_FLAGS_ROWS_OUT |
                    GK_FLAGS_COMPUTE | GK_FLAGS_DRIFT | GK_FLAGS_DECISION,
    .flags = flags,
    .take_flag = take_flag,
};

static void fit_layout_to_model(command *run) {
    gk_result_layout *layout = &run->layout;
    layout->model = &run->scorer.model;
    if (layout->model->kind == GK_MODEL_KMEANS) {
        const char *flag = run->shared.decision.has_threshold ? "--threshold"
                           : run->shared.decision.positive    ? "--positive"
                                                              : run->classifier_flag;
        if (flag) {
            gk_fail(GK_EXIT_USAGE, "%s needs a classifier, and %s is a k-means model", flag,
                    run->model_path);
        }
        return;
    }
    size_t classes = layout->model->logistic.class_count;
    gk_set_decision(&run->scorer.model, run->shared.decision);
    if (layout->top > classes) {
        gk_warn("--top is %zu, but the model has only %zu classes", layout->top, classes);
        layout->top = classes;
    }
}

static void write_report(void *context) {
    const command *run = context;
    const gk_model *model = &run->scorer.model;
    if (!run->shared.report) {
        return;
    }
    gk_json json = gk_report_open(&run->shared, &run->report);
    if (model->kind == GK_MODEL_KMEANS) {
        gk_json_count(&json, "k", model->kmeans.k);
    } else {
        gk_json_count(&json, "classes", model->logistic.class_count);
    }
    gk_report_close(&json);
}

static void write_batch(void *context, void *taken) {
    command *run = context;
    parcel *batch = taken;
    gk_report *report = &run->report;
    report->device = batch->scoring.gpu ? gk_gpu_name(batch->scoring.gpu) : "cpu";
    report->kernel = batch->scoring.kernel;
    report->gpu_peak_bytes = batch->scoring.gpu_peak_bytes;
    report->features = batch->table->rows.width;
    report->rows += batch->table->rows.count;
    report->skipped += batch->table->input_count - batch->table->rows.count;
    report->seconds.read = batch->read_seconds;
    report->seconds.upload = batch->scoring.seconds.upload;
    report->seconds.compute = batch->scoring.seconds.compute;

    double start = gk_seconds();
    gk_write_results(&run->layout, run->writer, run->output, batch->table, &batch->scored);
    gk_output_flush(run->output);
    gk_scored_free(&batch->scored);
    size_t expected_rows = batch->table->expected_count;
    gk_table_free(batch->table);
    report->seconds.write += gk_seconds() - start;
    gk_progress(GK_PHASE_SCORING, report->rows + report->skipped, expected_rows);
}

static void score_batch(void *context, void *taken) {
    command *run = context;
    parcel *batch = taken;
    double before = gk_scorer_totals(&run->scorer).seconds.compute;
    batch->scored = gk_score_table(&run->scorer, batch->table);
    batch->scoring = gk_scorer_totals(&run->scorer);
    if (run->shared.verbose) {
        const gk_rows *rows = &batch->table->rows;
        double seconds = batch->scoring.seconds.compute - before;
        gk_note("%zu rows, %.3f ms on %s, %.1f GB/s", rows->count, 1e3 * seconds,
                batch->scoring.kernel,
                (double)gk_stored_bytes(rows, batch->table->sparse) * 1e-9 / fmax(seconds, 1e-9));
    }
    gk_relay_post(run->writing, batch);
}

static void stream(command *run, gk_reader *reader, double read_seconds) {
    size_t batch_rows = gk_scorer_batch_rows(&run->scorer, reader);
    run->writing = gk_relay_start(sizeof(parcel), write_batch, run);
    gk_relay *scoring = gk_relay_start(sizeof(parcel), score_batch, run);
    double start = gk_seconds();
    for (gk_table *table; (table = gk_reader_next(reader, batch_rows));) {
        read_seconds += gk_seconds() - start;
        gk_relay_post(scoring, &(parcel){.table = table, .read_seconds = read_seconds});
        start = gk_seconds();
    }
    gk_relay_finish(scoring, NULL);
    gk_relay_finish(run->writing, NULL);
}

int main(int argc, char **argv) {
    command run = {.layout = {.top = 1}};
    run.shared = gk_parse_options(&tool, &run, argc, argv);
    if (!run.model_path) {
        gk_fail_usage("give the model with --model FILE");
    }
    gk_require_probability_threshold(&run.shared);
    gk_scorer_open(&run.scorer, &run.shared, run.model_path);
    fit_layout_to_model(&run);
    gk_scorer_start(&run.scorer, run.scorer.model.logistic.has_threshold ? 2 : run.layout.top,
                    run.layout.probabilities ? GK_KEEP_PROBABILITIES : GK_KEEP_TOP);
    gk_reader *reader = gk_scorer_open_reader(&run.scorer, run.shared.read, false);
    run.report.scored = reader;
    gk_protect_unwritten_rows(&run.shared, reader);
    run.writer = gk_open_result_writer(&run.layout, reader, &run.shared.write);
    gk_output_hold();
    run.output = gk_output_open(run.shared.output);

    gk_output_on_closed_pipe(write_report, &run);
    stream(&run, reader,
           gk_seconds() - run.shared.started - gk_scorer_totals(&run.scorer).seconds.upload);
    gk_row_writer_close(run.writer);
    gk_output_close(run.output);
    gk_output_on_closed_pipe(NULL, NULL);
    write_report(&run);
    gk_end_tool(GK_EXIT_OK);
}
