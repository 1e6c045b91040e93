#include "cmd/predict/scorer.h"

#include "algo/knn/surplus.h"
#include "cmd/cli/file_clashes.h"
#include "cmd/cli/overflow.h"
#include "common/error.h"
#include "common/memory.h"
#include "common/random.h"
#include "common/sizes.h"
#include "device/device.h"
#include "runtime/parallel.h"
#include "table/columns/choice/selection.h"
#include "table/reader.h"

#include <stdlib.h>
#include <string.h>

// Batches are small because gk-predict holds up to five at once, across its three threads.
enum { BATCH_VALUES = 1 << 20, BATCH_TEXT_BYTES = 6 << 20, MOST_BATCH_ROWS = 1 << 16 };

void gk_scorer_open(gk_scorer *scorer, const gk_options *options, const char *path) {
    const char *labels = options->read.labels;
    const char *ids = options->read.ids;
    if (strcmp(path, "-") == 0 &&
        (gk_reads_standard_input(options) || (labels && strcmp(labels, "-") == 0) ||
         (ids && strcmp(ids, "-") == 0))) {
        gk_fail_usage("--model and the rows cannot both come from standard input");
    }
    gk_check_input_flag((gk_argument){"--model", path});
    *scorer = (gk_scorer){.options = options, .model = gk_model_read(path)};
}

// Given a schema, the reader takes these flags to be about the schema's own table too, and lets
// them name columns that this one lacks. Here they are about this table alone.
static void require_named_columns(const gk_reader *reader) {
    const gk_read_options *read = &reader->options;
    const gk_plan *plan = &reader->plan;
    free(gk_select(plan->names, "--columns", read->columns, false).picks);
    free(gk_select(plan->names, "--ignore", read->ignore, false).picks);
    size_t label = gk_select_one(plan->names, "--label", read->label, false);
    if (label != GK_NONE && plan->roles[label].feature != GK_NONE) {
        gk_fail(GK_EXIT_USAGE, "--label: column %s is one of the model's features",
                gk_quote(gk_name_at(plan->names, label)).text);
    }
}

gk_reader *gk_scorer_open_reader(const gk_scorer *scorer, gk_read_options read, bool may_wait) {
    const gk_options *options = scorer->options;
    read.schema = &scorer->model.schema;
    read.allows_sparse = scorer->model.kind == GK_MODEL_LOGISTIC;
    read.batch_bytes = BATCH_TEXT_BYTES;
    if (!options->missing_given) {
        read.missing = read.schema->missing;
    }
    if (!read.precision && read.schema->rounded) {
        read.precision = 32;
    }
    gk_reader *reader = (may_wait ? gk_reader_open : gk_reader_open_stream)(&read, options->files,
                                                                            options->file_count);
    require_named_columns(reader);
    return reader;
}

void gk_scorer_start(gk_scorer *scorer, size_t top, gk_scorer_detail detail) {
    const gk_options *options = scorer->options;
    double input_bytes = gk_survey_input(options).bytes;
    if (scorer->model.kind == GK_MODEL_KMEANS) {
        scorer->assigner = gk_assigner_open(&scorer->model, options->device, input_bytes);
        return;
    }
    scorer->top = top;
    scorer->detail = detail;
    scorer->classifier = gk_classifier_open(&scorer->model, &options->device);
}

static size_t probabilities_per_row(const gk_scorer *scorer) {
    return scorer->detail >= GK_KEEP_PROBABILITIES ? scorer->model.logistic.class_count : 0;
}

size_t gk_scorer_batch_rows(const gk_scorer *scorer, const gk_reader *reader) {
    const size_t values_per_rank = 3; // a class, its name and its confidence
    size_t width = gk_reader_is_sparse(reader) ? 0 : gk_schema_width(&scorer->model.schema);
    size_t values = width + values_per_rank * scorer->top + probabilities_per_row(scorer);
    return gk_clamp(BATCH_VALUES / values, 1, MOST_BATCH_ROWS);
}

typedef struct {
    const gk_scorer *scorer;
    const gk_table *table;
    const gk_scored *scored;
} verify_job;

static bool agrees(const verify_job *job, size_t row) {
    const gk_scorer *scorer = job->scorer;
    const gk_table *table = job->table;
    if (!scorer->classifier) {
        return gk_assigner_agrees(scorer->assigner, &table->rows, &job->scored->assignments, row);
    }
    const gk_predictions *predictions = &job->scored->predictions;
    return table->sparse
               ? gk_classifier_agrees_sparse(scorer->classifier, table->sparse, predictions, row)
               : gk_classifier_agrees(scorer->classifier, &table->rows, predictions, row);
}

// Checks each row that would enter a reservoir sample (Vitter's algorithm R), as it comes. However
// the stream ends, those include an even sample of --verify rows, and none has been written
// unchecked.
static void verify_range(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const verify_job *job = context;
    const gk_scorer *scorer = job->scorer;
    for (size_t row = begin; row < end; row++) {
        size_t number = scorer->rows + row;
        if (gk_random_at(gk_scramble(scorer->options->seed), number) % (number + 1) >=
            scorer->options->verify) {
            continue;
        }
        if (!agrees(job, row)) {
            gk_fail(GK_EXIT_DEVICE, "%s: --verify: the %s kernel disagrees with the reference code",
                    gk_table_place(job->table, gk_table_input_row(job->table, row)).text,
                    gk_scorer_totals(scorer).kernel);
        }
    }
}

static void add_surplus(const gk_model *model, const gk_table *table, double *distances) {
    gk_search_options options = {model->kmeans.cosine ? GK_COSINE : GK_EUCLIDEAN,
                                 .radius = INFINITY};
    for (size_t row = 0; row < table->rows.count; row++) {
        gk_neighbour nearest = {.distance = distances[row]};
        gk_add_surplus(&options, table, row, model->shift, model->scale,
                       &(gk_neighbour_list){&nearest, 1});
        distances[row] = nearest.distance;
    }
}

gk_scored gk_score_table(gk_scorer *scorer, const gk_table *table) {
    enum { VERIFY_GRAIN = 64 };
    const gk_rows *rows = &table->rows;
    gk_scored scored = {0};
    size_t row = 0;
    size_t column = 0;
    if (scorer->classifier) {
        size_t top = scorer->top;
        size_t classes = probabilities_per_row(scorer);
        scored.predictions =
            (gk_predictions){top, gk_alloc(rows->count, top * sizeof(uint32_t)),
                             gk_alloc(rows->count, top * sizeof(double)),
                             classes ? gk_alloc(rows->count, classes * sizeof(double)) : NULL,
                             scorer->detail == GK_KEEP_SCORES
                                 ? gk_alloc(rows->count, gk_score_count(classes) * sizeof(double))
                                 : NULL};
        if (!gk_classify_part(scorer->classifier, rows, table->sparse, 0, rows->count,
                              &scored.predictions, &row, &column)) {
            gk_fail_overflow(table, row, column, "scores");
        }
    } else {
        scored.assignments = (gk_assignments){gk_alloc(rows->count, sizeof(uint32_t)),
                                              gk_alloc(rows->count, sizeof(double))};
        if (!gk_assign(scorer->assigner, rows, &scored.assignments, &row, &column)) {
            gk_fail_overflow(table, row, column, "distances");
        }
    }
    if (scorer->options->verify > 0) {
        verify_job job = {scorer, table, &scored};
        gk_parallel_ranges(rows->count, VERIFY_GRAIN, verify_range, &job);
    }
    if (table->surplus && scored.assignments.distances) {
        add_surplus(&scorer->model, table, scored.assignments.distances);
    }
    scorer->rows += rows->count;
    return scored;
}

void gk_scored_free(gk_scored *scored) {
    free(scored->predictions.classes);
    free(scored->predictions.confidences);
    free(scored->predictions.probabilities);
    free(scored->predictions.scores);
    free(scored->assignments.clusters);
    free(scored->assignments.distances);
    *scored = (gk_scored){0};
}

gk_scoring_totals gk_scorer_totals(const gk_scorer *scorer) {
    return scorer->classifier ? gk_classifier_totals(scorer->classifier)
                              : gk_assigner_totals(scorer->assigner);
}

void gk_scorer_close(gk_scorer *scorer) {
    if (scorer->classifier) {
        gk_classifier_close(scorer->classifier);
    }
    if (scorer->assigner) {
        gk_assigner_close(scorer->assigner);
    }
    gk_model_release(&scorer->model);
}
