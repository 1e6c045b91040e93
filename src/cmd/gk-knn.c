// gk-knn: reads a reference table, streams queries past it and writes their nearest neighbours.
#include "cmd/cli/file_clashes.h"
#include "cmd/cli/report.h"
#include "cmd/knn/features.h"
#include "cmd/knn/flags.h"
#include "cmd/knn/pipeline.h"
#include "cmd/knn/read_options.h"
#include "common/clock.h"
#include "common/error.h"
#include "rows/spread.h"

typedef struct {
    gk_knn_flags flags;
    gk_knn_read_options read; // unused under --self
    gk_search_forecast forecast;
    gk_device device;
    bool queries_may_pause;

    const gk_table *reference; // this rank's share
    const gk_table *directory;
    const gk_reader *queries; // NULL under --self
    char **names;
    gk_feature_space space;
    gk_groups groups;
    gk_row_writer *row_writer; // NULL for lists and matrices
    size_t duplicates;
    gk_verifier verifier;
    gk_distance_plot plot;
    gk_pipeline pipeline;
    double read_seconds;
} command;

static void open_row_writer(command *run, const gk_reader *reader) {
    static const char *const vote_names[] = {"prediction", "confidence"};
    static const char *const group_names[] = {"group"};
    static const char *const duplicate_names[] = {"duplicate_of", "distance"};
    gk_protect_unwritten_rows(&run->flags.shared, reader);
    if (run->flags.votes) {
        run->row_writer = gk_row_writer_open(reader, &run->flags.shared.write, vote_names, 2);
    } else if (run->flags.groups) {
        run->row_writer = gk_row_writer_open(reader, &run->flags.shared.write, group_names, 1);
    } else if (run->flags.duplicates) {
        run->row_writer = gk_row_writer_open(reader, &run->flags.shared.write, duplicate_names, 2);
    } else if (run->flags.unique) {
        run->row_writer = gk_row_filter_open(reader, &run->flags.shared.write);
    }
}

static void read_reference(command *run) {
    const gk_knn_flags *flags = &run->flags;
    gk_read_options options = flags->search.self ? flags->shared.read : run->read.reference;
    options.observer = gk_device_observer(&run->device);
    if (flags->search.metric == GK_HAVERSINE) { // a card has no use for the degrees
        options.observer = (gk_read_observer){.context = &run->device,
                                              .size_estimated = options.observer.size_estimated};
    }
    options.needs_labels = flags->votes;
    gk_reader *reader =
        flags->search.self
            ? gk_reader_open(&options, flags->shared.files, flags->shared.file_count)
            : gk_reader_open(&options, flags->reference.files.paths, flags->reference.files.count);
    // Only now is it known whether the format has labels of its own.
    if (flags->votes && !gk_reader_has_labels(reader)) {
        gk_fail_usage("--vote needs the reference's labels: give --label COL or %s FILE",
                      flags->search.self ? "--labels" : "--ref-labels");
    }
    if (flags->search.self) {
        open_row_writer(run, reader);
    }
    run->reference = gk_reader_read_all(reader);
    run->directory = gk_table_directory(run->reference);
    if (run->directory) {
        gk_check_shown_columns(run->directory);
    }
    run->names = gk_schema_feature_names(run->reference->schema);
    run->space = gk_knn_space_of(run->reference, run->names, &run->flags);
    size_t rows = gk_total_rows(&run->reference->rows);
    if ((flags->groups || flags->unique || flags->duplicates) &&
        rows + run->reference->total_skipped > UINT32_MAX) {
        gk_fail(GK_EXIT_DATA, "--groups, --unique and --duplicates take at most %u rows",
                UINT32_MAX);
    }
    gk_device_require_memory(&run->device,
                             gk_search_memory(&flags->search, rows, run->reference->rows.width) +
                                 (flags->groups ? gk_groups_memory(rows) : 0) +
                                 (flags->votes ? rows * sizeof(uint32_t) : 0));
    if (flags->votes) {
        gk_check_voters(run->reference);
    }
    if (flags->groups) {
        run->groups = gk_groups_open(&run->space, flags->search.metric);
    }
    run->read_seconds = gk_seconds() - flags->shared.started;
}

static gk_query_feed *start_queries(command *run) {
    const gk_options *shared = &run->flags.shared;
    double start = gk_seconds();
    gk_read_options options = run->read.queries;
    options.schema = run->reference->schema;
    options.id_is_optional = run->reference->ids != NULL;
    gk_reader *reader = gk_reader_open_stream(&options, shared->files, shared->file_count);
    run->queries = reader;
    open_row_writer(run, reader);
    run->read_seconds += gk_seconds() - start;
    return gk_query_feed_start(reader, run->pipeline.search, run->queries_may_pause);
}

static gk_answer_writer *open_writer(command *run) {
    const gk_knn_flags *flags = &run->flags;
    gk_writer_setting setting = {run->pipeline.output, &flags->shared.write, run->directory};
    if (flags->votes) {
        return gk_vote_writer_open(&setting, run->row_writer, flags->weights);
    }
    if (flags->groups) {
        return gk_group_writer_open(&setting, run->row_writer, &run->groups);
    }
    if (flags->unique || flags->duplicates) {
        return gk_duplicate_writer_open(&setting, run->row_writer, flags->duplicates,
                                        &run->duplicates);
    }
    return flags->format == GK_FORMAT_CSV
               ? gk_list_writer_open(&setting)
               : gk_matrix_writer_open(&setting, flags->format, flags->search.k);
}

static void write_report(const command *run) {
    const gk_search_options *options = &run->flags.search;
    const gk_pipeline_totals *totals = &run->pipeline.totals;
    const gk_search_totals *search = &totals->search;
    if (!run->flags.shared.report) {
        return;
    }
    size_t rows = run->directory->rows.count;
    gk_report report = {
        .device = search->gpu ? gk_gpu_name(search->gpu) : "cpu",
        .kernel = search->kernel,
        .rows = rows,
        .features = run->reference->rows.width,
        .skipped = run->reference->total_skipped + (options->self ? 0 : totals->skipped),
        .streamed_rows = search->streamed_rows,
        .gpu_peak_bytes = search->gpu_peak_bytes,
        .seconds = gk_add_stage_times(search->seconds, totals->seconds),
        .scored = run->queries,
    };
    report.seconds.read += run->read_seconds;
    gk_json json = gk_report_open(&run->flags.shared, &report);
    gk_json_count(&json, "queries", search->queries);
    gk_json_number(&json, "k", options->k == SIZE_MAX ? NAN : (double)options->k);
    gk_json_number(&json, "radius", options->radius);
    gk_json_number(&json, "rechecked", search->pairs > 0 ? search->exact_pairs / search->pairs : 0);
    if (run->flags.unique || run->flags.duplicates) {
        gk_json_count(&json, "duplicates", run->duplicates);
    }
    gk_report_close(&json);
}

static void write_summaries(void *context) {
    command *run = context;
    if (run->flags.shared.plot) {
        gk_distance_plot_write(&run->plot, run->flags.shared.plot);
    }
    write_report(run);
}

static gk_search *open_search(command *run) {
    run->verifier = (gk_verifier){.space = &run->space,
                                  .options = &run->flags.search,
                                  .wanted = run->flags.shared.verify,
                                  .seed = run->flags.shared.seed,
                                  .groups = &run->groups.forest};
    gk_search_reference reference = {&run->space, run->names, run->groups.is_copy,
                                     &run->groups.forest};
    return gk_search_open(&reference, &run->forecast, &run->device);
}

static void check_answers(command *run, const gk_search *search) {
    size_t wrong_query = 0;
    run->verifier.is_duplicate = gk_search_duplicates(search);
    if (!gk_verifier_finish(&run->verifier, &wrong_query)) {
        gk_fail(GK_EXIT_DEVICE,
                "query %zu: --verify: the %s kernel disagrees with the reference code", wrong_query,
                gk_search_totals_of(search).kernel);
    }
    gk_table_check_files(run->reference);
}

static void follow_first_rank(command *run, gk_search *search) {
    gk_pipeline_follow(search, run->flags.search.self ? &run->reference->rows : NULL);
    if (run->row_writer) {
        gk_row_writer_follow(run->row_writer, gk_output_open(NULL), run->reference);
    }
    check_answers(run, search);
}

static void search_and_write(command *run, gk_search *search) {
    const gk_options *shared = &run->flags.shared;
    gk_pipeline *pipeline = &run->pipeline;
    *pipeline = (gk_pipeline){.search = search,
                              .options = &run->flags.search,
                              .space = &run->space,
                              .reference = run->directory,
                              .left_out = run->groups.is_copy,
                              .verifier = &run->verifier,
                              .verbose = shared->verbose};
    if (shared->plot) {
        run->plot =
            gk_distance_plot_open(&run->flags.search, run->directory->rows.count, shared->seed);
        pipeline->plot = &run->plot;
    }
    pipeline->feed = run->flags.search.self ? NULL : start_queries(run);
    gk_output_hold();
    pipeline->output = gk_output_open(shared->output);
    pipeline->writer = open_writer(run);
    gk_output_on_closed_pipe(write_summaries, run);
    gk_pipeline_run(pipeline);
    check_answers(run, search);
    double start = gk_seconds();
    pipeline->writer->close(pipeline->writer);
    gk_output_close(pipeline->output);
    gk_output_on_closed_pipe(NULL, NULL);
    pipeline->totals.seconds.write += gk_seconds() - start;
}

int main(int argc, char **argv) {
    command run = {.flags = gk_parse_knn_flags(argc, argv)};
    run.forecast.options = &run.flags.search;
    if (!run.flags.search.self) {
        gk_input_survey queries =
            gk_rank() == 0 ? gk_survey_input(&run.flags.shared) : (gk_input_survey){0};
        gk_ranks_broadcast(&queries, sizeof queries, 0);
        run.forecast.query_bytes = queries.bytes;
        run.queries_may_pause = queries.may_pause;
        gk_knn_divide_read_options(&run.flags, &run.read);
    }
    run.device =
        gk_device_open(run.flags.shared.device, GK_SEARCHING, gk_search_cost, &run.forecast);
    read_reference(&run);
    gk_search *search = open_search(&run);
    if (gk_rank() == 0) {
        search_and_write(&run, search);
        write_summaries(&run);
    } else {
        follow_first_rank(&run, search);
    }
    gk_end_tool(GK_EXIT_OK);
}
