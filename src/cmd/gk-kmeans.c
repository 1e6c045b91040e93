// gk-kmeans: reads a table, clusters its rows and writes them back with their clusters.
#include "algo/kmeans/kmeans_range.h"
#include "algo/kmeans/kmeans_verify.h"
#include "cmd/cli/features.h"
#include "cmd/cli/file_clashes.h"
#include "cmd/cli/options.h"
#include "cmd/cli/report.h"
#include "cmd/kmeans/centroid_file.h"
#include "cmd/kmeans/cluster_plot.h"
#include "cmd/kmeans/profile.h"
#include "common/clock.h"
#include "common/error.h"
#include "common/memory.h"
#include "rows/spread.h"

#include <stdlib.h>

typedef enum {
    KEY_K = 'k',
    KEY_INIT = GK_FIRST_LONG_KEY,
    KEY_RESTARTS,
    KEY_REFINE,
    KEY_MAX_ITER,
    KEY_TOL,
    KEY_LOSS_TOL,
    KEY_METRIC,
    KEY_SAVE,
    KEY_CENTROIDS,
    KEY_PROFILE,
} flag_key;

static const gk_flag flags[] = {
    {KEY_K, NULL, "N",
     "the number of clusters; A:B or A,B,C tries each,\nand keeps the one with the best "
     "silhouette"},
    {KEY_INIT, "init", "HOW",
     "auto (default), kmeans++, random, first, or a FILE\nof centroids or a model, which implies "
     "-k"},
    {KEY_RESTARTS, "restarts", "N", "starts to try (default: more for small jobs)"},
    {KEY_REFINE, "refine", "N", "centroid swaps to try afterwards (likewise)"},
    {KEY_MAX_ITER, "max-iter", "N", "the most iterations in a run (default 300)"},
    {KEY_TOL, "tol", "X", "stop when centroids move less (default 1e-4)"},
    {KEY_LOSS_TOL, "loss-tol", "X", NULL},
    {KEY_METRIC, "metric", "NAME", "euclidean (default) or cosine"},
    {KEY_SAVE, "save", "FILE", "write the model"},
    {KEY_CENTROIDS, "centroids", "FILE", "write the centroids, as CSV, .npy or .fbin"},
    {KEY_PROFILE, "profile", "FILE", "write what sets each cluster apart, as CSV"},
    {0},
};

typedef struct {
    gk_options shared;
    gk_kmeans_options kmeans;
    gk_kmeans_range range;
    bool cosine;
    bool metric_given;
    const char *init_path;
    const char *save_path;
    const char *centroids_path;
    const char *profile_path;

    const gk_table *table;
    gk_kmeans_input input;
    gk_kmeans_result result;
    gk_kmeans_candidates candidates; // none unless -k is a range
    double read_seconds;
    double write_start;
} command;

static void take_init(command *run, gk_argument argument) {
    static const char *const methods[] = {[GK_INIT_AUTO] = "auto",
                                          [GK_INIT_PLUS_PLUS] = "kmeans++",
                                          [GK_INIT_RANDOM] = "random",
                                          [GK_INIT_FIRST] = "first"};
    const char *text = gk_argument_text(argument);
    run->kmeans.init = GK_INIT_AUTO;
    while (run->kmeans.init != GK_INIT_GIVEN && strcmp(text, methods[run->kmeans.init]) != 0) {
        run->kmeans.init++;
    }
    if (strcmp(text, "k-means++") == 0) { // scikit-learn's spelling
        run->kmeans.init = GK_INIT_PLUS_PLUS;
    }
    run->init_path = run->kmeans.init == GK_INIT_GIVEN ? text : NULL;
}

static void take_k(command *run, gk_argument argument) {
    if (argument.text[0] && (strchr(argument.text + 1, '-') || strstr(argument.text, ".."))) {
        gk_fail_argument(argument, "a whole number, or a range such as 2:8");
    }
    free(run->range.listed);
    run->range.listed = NULL;
    if (strchr(argument.text, ',')) {
        size_t count = 0;
        run->range.listed = gk_argument_integers(argument, 2, INT32_MAX, &count);
        run->kmeans.k = run->range.listed[0];
        run->range.last_k = run->range.listed[count - 1];
        return;
    }
    if (!strchr(argument.text, ':')) {
        run->kmeans.k = gk_argument_integer(argument, 1, INT32_MAX);
        run->range.last_k = 0;
        return;
    }
    // One cluster has no silhouette.
    gk_integer_range range = gk_argument_range(argument, 2, INT32_MAX);
    run->kmeans.k = range.first;
    run->range.last_k = range.last;
}

static void take_flag(void *context, int key, gk_argument argument) {
    command *run = context;
    switch ((flag_key)key) {
    case KEY_K:
        take_k(run, argument);
        break;
    case KEY_INIT:
        take_init(run, argument);
        break;
    case KEY_RESTARTS:
        run->kmeans.restarts = gk_argument_integer(argument, 1, INT32_MAX);
        break;
    case KEY_REFINE:
        run->kmeans.swaps = gk_argument_integer(argument, 0, INT32_MAX);
        break;
    case KEY_MAX_ITER:
        run->kmeans.max_iterations = gk_argument_integer(argument, 0, INT64_MAX);
        break;
    case KEY_TOL:
        run->kmeans.tol = gk_argument_number(argument, 0);
        run->kmeans.tol_given = true;
        break;
    case KEY_LOSS_TOL:
        run->kmeans.loss_tol = gk_argument_number(argument, 0);
        break;
    case KEY_METRIC:
        run->cosine = gk_argument_choice(argument, "euclidean|cosine") == 1;
        run->metric_given = true;
        break;
    case KEY_SAVE:
        run->save_path = gk_argument_text(argument);
        break;
    case KEY_PROFILE:
        run->profile_path = gk_argument_text(argument);
        break;
    case KEY_CENTROIDS:
        run->centroids_path = gk_argument_text(argument);
        break;
    }
}

static const gk_tool tool = {
    .name = "gk-kmeans",
    .synopsis = "-k N [OPTION]... [FILE]...",
    .summary = "Group rows into N clusters. Each row is written back with its cluster and its\n"
               "distance to that cluster's centroid.\n",
    .examples = "  gk-kmeans -k 8 -x name,segment --scale standard customers.csv > out.csv\n"
                "  gk-kmeans -k 1024 --metric cosine --centroids codebook.npy vectors.npy\n"
                "  gk-kmeans -k 3 --label species iris.csv | gk-eval --label species\n",
    .shared_flags = GK_FLAGS_FEATURES | GK_FLAGS_RANKS | GK_FLAGS_ID | GK_FLAGS_LABEL |
                    GK_FLAGS_WEIGHT | GK_FLAGS_ROWS_OUT | GK_FLAGS_COMPUTE | GK_FLAGS_STRICT |
                    GK_FLAGS_PLOT,
    .flags = flags,
    .take_flag = take_flag,
};

static void parse_command(command *run, int argc, char **argv) {
    gk_kmeans_options *kmeans = &run->kmeans;
    *kmeans = (gk_kmeans_options){
        .restarts = GK_BY_JOB_SIZE, .swaps = GK_BY_JOB_SIZE, .max_iterations = 300, .tol = 1e-4};
    run->shared = gk_parse_options(&tool, run, argc, argv);
    run->shared.read.missing_weight_is_zero = true;
    kmeans->seed = run->shared.seed;
    kmeans->verbose = run->shared.verbose;
    if (kmeans->k == 0 && !run->init_path) {
        gk_fail_usage("give the number of clusters with -k N");
    }
    run->range.options = kmeans;
    if (run->range.last_k != 0 && run->init_path) {
        gk_fail_usage("--init FILE gives the number of clusters, so -k cannot be a range");
    }
    bool searches = (kmeans->restarts != GK_BY_JOB_SIZE && kmeans->restarts > 1) ||
                    (kmeans->swaps != GK_BY_JOB_SIZE && kmeans->swaps > 0);
    if (searches && (run->init_path || kmeans->init == GK_INIT_FIRST)) {
        gk_fail_usage("--init %s means one plain run, with no --restarts or --refine",
                      run->init_path ? "FILE" : "first");
    }
    if (run->init_path && strcmp(run->init_path, "-") == 0 &&
        gk_reads_standard_input(&run->shared)) {
        gk_fail_usage("--init and the rows cannot both come from standard input");
    }
    gk_check_output_flag(&run->shared, (gk_argument){"--save", run->save_path});
    gk_check_output_flag(&run->shared, (gk_argument){"--centroids", run->centroids_path});
    gk_check_output_flag(&run->shared, (gk_argument){"--profile", run->profile_path});
    gk_check_start_flag((gk_argument){"--init", run->init_path},
                        (const char *[]){"--save", "--centroids", NULL});
}

static gk_kmeans_input describe_input(const command *run) {
    const gk_table *table = run->table;
    char **names = gk_schema_feature_names(table->schema);
    return (gk_kmeans_input){gk_feature_space_of(table, run->shared.scale, run->cosine, names),
                             table->weights, names};
}

static void check_result(const command *run) {
    size_t row = 0;
    if (!gk_kmeans_verify(&run->input, &run->result, run->shared.verify, run->shared.seed, &row)) {
        gk_fail(GK_EXIT_DEVICE, "%s: --verify: the %s kernel disagrees with the reference code",
                gk_table_place(run->table, gk_table_input_row(run->table, row)).text,
                run->result.kernel);
    }
    size_t empty = 0;
    for (size_t cluster = 0; cluster < run->result.k; cluster++) {
        empty += run->result.sizes[cluster] == 0;
    }
    if (empty > 0 && run->kmeans.max_iterations > 0) {
        gk_warn("%zu of the %zu clusters ended with no rows", empty, run->result.k);
    }
    if (run->result.converged) {
        return;
    }
    if (run->shared.strict) {
        gk_fail(GK_EXIT_NOT_CONVERGED, "not converged at --max-iter %zu, so nothing was written",
                run->kmeans.max_iterations);
    }
    if (run->kmeans.max_iterations > 0) {
        gk_warn("not converged at --max-iter %zu", run->kmeans.max_iterations);
    }
}

static void save_model(const command *run) {
    gk_model model = {.kind = GK_MODEL_KMEANS,
                      .schema = *run->table->schema,
                      .scaling = run->shared.scale,
                      .shift = run->input.space.shift,
                      .scale = run->input.space.scale,
                      .kmeans = {run->cosine, run->result.k, run->result.centroids}};
    gk_output *output = gk_output_open(run->save_path);
    gk_model_write(output, &model);
    gk_output_close(output);
}

static void report_candidates(gk_json *json, const gk_kmeans_candidates *candidates) {
    gk_json_array(json, "candidates");
    for (size_t at = 0; at < candidates->count; at++) {
        const gk_kmeans_candidate *candidate = &candidates->items[at];
        gk_json_object(json, NULL);
        gk_json_count(json, "k", candidate->k);
        gk_json_number(json, "inertia", candidate->inertia);
        gk_json_number(json, "silhouette", candidate->silhouette);
        gk_json_count(json, "iterations", candidate->iterations);
        gk_json_bool(json, "converged", candidate->converged);
        gk_json_end(json);
    }
    gk_json_end(json);
}

static void write_report(void *context) {
    const command *run = context;
    const gk_kmeans_result *result = &run->result;
    if (!run->shared.report) {
        return;
    }
    gk_report report = {
        .device = result->gpu ? gk_gpu_name(result->gpu) : "cpu",
        .kernel = result->kernel,
        .rows = gk_total_rows(&run->table->rows),
        .features = run->table->rows.width,
        .skipped = run->table->total_skipped,
        .streamed_rows = result->streamed_rows,
        .gpu_peak_bytes = result->gpu ? gk_gpu_peak_bytes(result->gpu) : 0,
        .seconds = result->seconds,
    };
    report.seconds.read += run->read_seconds;
    report.seconds.write += gk_seconds() - run->write_start;
    gk_json json = gk_report_open(&run->shared, &report);
    gk_json_count(&json, "k", result->k);
    gk_json_count(&json, "restarts", result->restarts);
    gk_json_count(&json, "refine", result->swaps);
    gk_json_count(&json, "iterations", result->iterations);
    gk_json_bool(&json, "converged", result->converged);
    gk_json_number(&json, "inertia", result->inertia);
    gk_json_number(&json, "rechecked", result->rechecked);
    gk_json_array(&json, "sizes");
    for (size_t cluster = 0; cluster < result->k; cluster++) {
        gk_json_count(&json, NULL, result->sizes[cluster]);
    }
    gk_json_end(&json);
    if (run->candidates.count > 0) {
        report_candidates(&json, &run->candidates);
    }
    gk_report_close(&json);
}

// The rows go after the files, because a closed pipe ends the process.
static void write_results(command *run, gk_row_writer *writer) {
    run->write_start = gk_seconds();
    gk_output_hold();
    if (run->save_path) {
        save_model(run);
    }
    if (run->centroids_path) {
        gk_centroid_file_write(run->centroids_path, &run->input, &run->result);
    }
    if (run->profile_path) {
        gk_write_profile(run->profile_path, &run->input, &run->result,
                         run->shared.write.escape_formulas);
    }
    if (run->shared.plot) {
        gk_write_cluster_plot(run->shared.plot, &run->input, &run->result, &run->candidates,
                              run->shared.seed);
    }
    const gk_result columns[] = {{GK_RESULT_UINT32, run->result.labels, 1},
                                 {GK_RESULT_NUMBER, run->result.distances, 1}};
    gk_output_on_closed_pipe(write_report, run);
    gk_output *output = gk_output_open(run->shared.output);
    gk_row_writer_write(writer, output, run->table, columns);
    gk_row_writer_close(writer);
    gk_output_close(output);
    gk_output_on_closed_pipe(NULL, NULL);
    write_report(run);
}

int main(int argc, char **argv) {
    static const char *const result_names[] = {"cluster", "distance"};
    command run = {0};
    parse_command(&run, argc, argv);
    size_t asked_k = run.kmeans.k;
    gk_centroid_file start = {0};
    if (run.init_path) {
        start = gk_centroid_file_open(run.init_path);
        run.kmeans.k = start.k;
    }
    if (start.is_model) {
        run.shared.scale = run.shared.scale_given ? run.shared.scale : start.model.scaling;
        run.cosine = run.metric_given ? run.cosine : start.model.kmeans.cosine;
    }

    gk_device device =
        gk_device_open(run.shared.device, GK_CLUSTERING, gk_kmeans_range_cost, &run.range);
    run.shared.read.observer = gk_device_observer(&device);
    gk_reader *reader = gk_reader_open(&run.shared.read, run.shared.files, run.shared.file_count);
    gk_protect_unwritten_rows(&run.shared, reader);
    run.shared.write.may_be_array = true;
    gk_row_writer *writer = gk_row_writer_open(reader, &run.shared.write, result_names, 2);
    run.table = gk_reader_read_all(reader);
    run.input = describe_input(&run);
    if (run.init_path) {
        run.kmeans.given = gk_centroid_file_load(&start, &run.input, run.table->schema->named);
        run.kmeans.k = start.k;
        if (asked_k != 0 && asked_k != start.k) {
            gk_fail_usage("-k is %zu, but %s holds %zu centroids", asked_k, run.init_path, start.k);
        }
    }
    run.read_seconds = gk_seconds() - run.shared.started;

    run.result = gk_kmeans_best_in_range(&run.input, run.range, &device, &run.candidates);
    check_result(&run);
    gk_table_check_files(run.table);
    write_results(&run, writer);
    gk_end_tool(GK_EXIT_OK);
}
