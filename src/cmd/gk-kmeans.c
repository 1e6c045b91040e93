// gk-kmeans: reads a table, clusters its rows and writes them back with their clusters.
#include "algo/kmeans/kmeans_verify.h"
#include "cmd/cli/features.h"
#include "cmd/cli/file_clashes.h"
#include "cmd/cli/report.h"
#include "cmd/kmeans/centroid_file.h"
#include "cmd/kmeans/cluster_plot.h"
#include "cmd/kmeans/flags.h"
#include "cmd/kmeans/profile.h"
#include "common/clock.h"
#include "common/error.h"
#include "common/memory.h"
#include "rows/spread.h"

typedef struct {
    gk_kmeans_flags flags;
    const gk_table *table;
    gk_kmeans_input input;
    gk_kmeans_result result;
    gk_kmeans_candidates candidates; // none unless -k is a range
    double read_seconds;
    double write_start;
} command;

static gk_kmeans_input describe_input(const command *run) {
    const gk_table *table = run->table;
    char **names = gk_schema_feature_names(table->schema);
    return (gk_kmeans_input){
        gk_feature_space_of(table, run->flags.shared.scale, run->flags.cosine, names),
        table->weights, names};
}

static void check_result(const command *run) {
    size_t row = 0;
    if (!gk_kmeans_verify(&run->input, &run->result, run->flags.shared.verify,
                          run->flags.shared.seed, &row)) {
        gk_fail(GK_EXIT_DEVICE, "%s: --verify: the %s kernel disagrees with the reference code",
                gk_table_place(run->table, gk_table_input_row(run->table, row)).text,
                run->result.kernel);
    }
    size_t empty = 0;
    for (size_t cluster = 0; cluster < run->result.k; cluster++) {
        empty += run->result.sizes[cluster] == 0;
    }
    if (empty > 0 && run->flags.kmeans.max_iterations > 0) {
        gk_warn("%zu of the %zu clusters ended with no rows", empty, run->result.k);
    }
    if (run->result.converged) {
        return;
    }
    if (run->flags.shared.strict) {
        gk_fail(GK_EXIT_NOT_CONVERGED, "not converged at --max-iter %zu, so nothing was written",
                run->flags.kmeans.max_iterations);
    }
    if (run->flags.kmeans.max_iterations > 0) {
        gk_warn("not converged at --max-iter %zu", run->flags.kmeans.max_iterations);
    }
}

static void save_model(const command *run) {
    gk_model model = {.kind = GK_MODEL_KMEANS,
                      .schema = *run->table->schema,
                      .scaling = run->flags.shared.scale,
                      .shift = run->input.space.shift,
                      .scale = run->input.space.scale,
                      .kmeans = {run->flags.cosine, run->result.k, run->result.centroids}};
    gk_output *output = gk_output_open(run->flags.save_path);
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
    if (!run->flags.shared.report) {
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
    gk_json json = gk_report_open(&run->flags.shared, &report);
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
    if (run->flags.save_path) {
        save_model(run);
    }
    if (run->flags.centroids_path) {
        gk_centroid_file_write(run->flags.centroids_path, &run->input, &run->result);
    }
    if (run->flags.profile_path) {
        gk_write_profile(run->flags.profile_path, &run->input, &run->result,
                         run->flags.shared.write.escape_formulas);
    }
    if (run->flags.shared.plot) {
        gk_write_cluster_plot(run->flags.shared.plot, &run->input, &run->result, &run->candidates,
                              run->flags.shared.seed);
    }
    const gk_result columns[] = {{GK_RESULT_UINT32, run->result.labels, 1},
                                 {GK_RESULT_NUMBER, run->result.distances, 1}};
    gk_output_on_closed_pipe(write_report, run);
    gk_output *output = gk_output_open(run->flags.shared.output);
    gk_row_writer_write(writer, output, run->table, columns);
    gk_row_writer_close(writer);
    gk_output_close(output);
    gk_output_on_closed_pipe(NULL, NULL);
    write_report(run);
}

int main(int argc, char **argv) {
    static const char *const result_names[] = {"cluster", "distance"};
    command run = {0};
    gk_parse_kmeans_flags(&run.flags, argc, argv);
    size_t asked_k = run.flags.kmeans.k;
    gk_centroid_file start = {0};
    if (run.flags.init_path) {
        start = gk_centroid_file_open(run.flags.init_path);
        run.flags.kmeans.k = start.k;
    }
    if (start.is_model) {
        run.flags.shared.scale =
            run.flags.shared.scale_given ? run.flags.shared.scale : start.model.scaling;
        run.flags.cosine = run.flags.metric_given ? run.flags.cosine : start.model.kmeans.cosine;
    }

    gk_device device = gk_device_open(run.flags.shared.device, GK_CLUSTERING, gk_kmeans_range_cost,
                                      &run.flags.range);
    run.flags.shared.read.observer = gk_device_observer(&device);
    gk_reader *reader =
        gk_reader_open(&run.flags.shared.read, run.flags.shared.files, run.flags.shared.file_count);
    gk_protect_unwritten_rows(&run.flags.shared, reader);
    run.flags.shared.write.may_be_array = true;
    gk_row_writer *writer = gk_row_writer_open(reader, &run.flags.shared.write, result_names, 2);
    run.table = gk_reader_read_all(reader);
    run.input = describe_input(&run);
    if (run.flags.init_path) {
        run.flags.kmeans.given =
            gk_centroid_file_load(&start, &run.input, run.table->schema->named);
        run.flags.kmeans.k = start.k;
        if (asked_k != 0 && asked_k != start.k) {
            gk_fail_usage("-k is %zu, but %s holds %zu centroids", asked_k, run.flags.init_path,
                          start.k);
        }
    }
    run.read_seconds = gk_seconds() - run.flags.shared.started;

    run.result = gk_kmeans_best_in_range(&run.input, run.flags.range, &device, &run.candidates);
    check_result(&run);
    gk_table_check_files(run.table);
    write_results(&run, writer);
    gk_end_tool(GK_EXIT_OK);
}
