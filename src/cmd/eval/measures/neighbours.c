#include "cmd/eval/measures/neighbours.h"

#include "algo/metrics/recall.h"
#include "common/error.h"
#include "common/number.h"
#include "io/progress.h"
#include "table/table.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { LIST_BATCH_ROWS = 1 << 18, MATRIX_BATCH_ROWS = 1 << 12, PADDING = -1 };
enum { QUERY, RANK, NEIGHBOUR, DISTANCE, LIST_COLUMN_COUNT };

typedef void neighbour_sink(gk_recall *recall, gk_neighbour_entry entry);

static const gk_text_column list_columns[LIST_COLUMN_COUNT] = {
    [QUERY] = {"--truth", "query", .optional = false},
    [RANK] = {"--truth", "rank", .optional = false},
    [NEIGHBOUR] = {"--truth", "neighbor", "neighbour", .optional = false},
    [DISTANCE] = {"--truth", "distance", .optional = true},
};

static bool is_whole(double value, double least) {
    return value >= least && value <= 0x1p53 && value == floor(value);
}

// Without a distance a neighbour can still match by name.
static double distance_at(const gk_texts *cells, size_t row) {
    double distance = NAN;
    bool is_number =
        cells && gk_parse_number(gk_texts_at(cells, row), gk_texts_length(cells, row), &distance);
    return is_number && isfinite(distance) ? distance : NAN;
}

static const char *id_at(const gk_texts *ids, size_t row) {
    const char *id = gk_texts_at(ids, row);
    return id + gk_guard_length(id, gk_texts_length(ids, row));
}

static void take_list(const gk_table *batch, neighbour_sink *sink, gk_recall *recall) {
    for (size_t row = 0; row < batch->input_count; row++) {
        gk_neighbour_entry entry = {.query = id_at(batch->texts[QUERY], row),
                                    .distance = distance_at(batch->texts[DISTANCE], row)};
        const char *rank_text = gk_texts_at(batch->texts[RANK], row);
        const char *neighbour = id_at(batch->texts[NEIGHBOUR], row);
        if (*rank_text || *neighbour) {
            double rank = 0;
            if (!gk_parse_number(rank_text, strlen(rank_text), &rank) || !is_whole(rank, 1)) {
                gk_fail(GK_EXIT_DATA, "%s: column \"rank\": %s is not a whole number of 1 or more",
                        gk_table_place(batch, row).text, gk_quote(rank_text).text);
            }
            entry.rank = (uint64_t)rank;
            entry.neighbour = *neighbour ? neighbour : NULL;
        }
        sink(recall, entry);
    }
}

// Row numbers are spelled out, so that they match those in a list.
static void take_matrix(const gk_table *batch, neighbour_sink *sink, gk_recall *recall) {
    for (size_t row = 0; row < batch->rows.count; row++) {
        char query[GK_NUMBER_SIZE];
        gk_format_unsigned(query, batch->first_input_row + row);
        for (size_t column = 0; column < batch->rows.width; column++) {
            double value = gk_rows_value(&batch->rows, row, column);
            char neighbour[GK_NUMBER_SIZE];
            if (!is_whole(value, PADDING)) {
                gk_format_exact(neighbour, value);
                gk_fail(GK_EXIT_DATA, "%s: column %zu: %s is not a row number or -1",
                        gk_table_place(batch, row).text, column + 1, neighbour);
            }
            gk_format_signed(neighbour, (int64_t)value);
            sink(recall,
                 (gk_neighbour_entry){query, value == PADDING ? NULL : neighbour, column + 1, NAN});
        }
    }
}

// Passes every entry of the files to `sink`. No paths means standard input.
static void read_neighbours(gk_read_options options, const char *const *paths, size_t count,
                            neighbour_sink *sink, gk_recall *recall) {
    options.no_features = true;
    options.text_columns = list_columns;
    options.text_column_count = LIST_COLUMN_COUNT;
    options.arrays_are_features = true;
    gk_reader *reader = gk_reader_open_stream(&options, paths, count);
    bool is_matrix = gk_reader_is_matrix(reader);
    size_t batch_rows = is_matrix ? MATRIX_BATCH_ROWS : LIST_BATCH_ROWS;
    for (gk_table *batch; (batch = gk_reader_next(reader, batch_rows));) {
        (is_matrix ? take_matrix : take_list)(batch, sink, recall);
        gk_progress(GK_PHASE_READING, batch->first_input_row + batch->input_count,
                    batch->expected_count);
        gk_table_free(batch);
    }
    gk_reader_close(reader);
}

static void check_truth(const gk_recall *recall, const gk_recall_result *result,
                        const char *truth) {
    if (result->stray) {
        gk_fail(GK_EXIT_DATA, "%s: there is no query %s; both sides must name rows the same way",
                truth, gk_quote(result->stray).text);
    }
    // The input's later neighbours would be extra tries at the few that the truth has.
    uint64_t depth = recall->depth ? recall->depth : recall->last_found;
    if (recall->truth_depth > 0 && recall->truth_depth < depth) {
        gk_fail(GK_EXIT_DATA,
                "%s stops at rank %" PRIu64 " and %s %" PRIu64
                "; make a deeper truth, or give -k %" PRIu64,
                truth, recall->truth_depth, recall->depth ? "-k is" : "the input at", depth,
                recall->truth_depth);
    }
    if (result->skipped > 0) {
        gk_warn("skipped %" PRIu64 " of %" PRIu64 " queries for an empty result or truth",
                result->skipped, result->skipped + result->scored);
    }
    if (result->absent > 0) {
        gk_warn("the input lacks %" PRIu64
                " of the queries in %s; their neighbours count as missed",
                result->absent, truth);
    }
    if (result->matched == 0 && result->recall < 1 && recall->first_neighbour) {
        gk_warn("no neighbour, such as %s, matches those in %s; do both sides name rows the same "
                "way?",
                gk_quote(recall->first_neighbour).text, truth);
    }
}

gk_metric_list gk_measure_neighbours(const gk_eval_flags *flags) {
    const gk_options *options = &flags->shared;
    gk_recall recall = {.depth = flags->depth};
    read_neighbours(options->read, options->files, options->file_count, gk_recall_add_found,
                    &recall);
    read_neighbours((gk_read_options){0}, &flags->truth, 1, gk_recall_add_truth, &recall);
    gk_recall_result result = gk_recall_finish(&recall);
    check_truth(&recall, &result, flags->truth);
    gk_recall_release(&recall);
    gk_metric_list metrics =
        gk_metric_list_of(GK_EVAL_NEIGHBOURS, result.scored, result.skipped, result.left_out);
    metrics.values[GK_EVAL_RECALL] = result.recall;
    return metrics;
}
