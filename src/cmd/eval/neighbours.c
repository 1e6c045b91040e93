#include "cmd/eval/neighbours.h"

#include "common/error.h"
#include "common/number.h"
#include "io/progress.h"
#include "table/table.h"

#include <math.h>
#include <string.h>

enum { LIST_BATCH_ROWS = 1 << 18, MATRIX_BATCH_ROWS = 1 << 12, PADDING = -1 };
enum { QUERY, RANK, NEIGHBOUR, LIST_COLUMN_COUNT };

static const gk_text_column list_columns[LIST_COLUMN_COUNT] = {
    [QUERY] = {"--truth", "query", NULL, false},
    [RANK] = {"--truth", "rank", NULL, false},
    [NEIGHBOUR] = {"--truth", "neighbor", "neighbour", false},
};

static bool is_whole(double value, double least) {
    return value >= least && value <= 0x1p53 && value == floor(value);
}

static void take_list(const gk_table *batch, gk_neighbour_sink *sink, gk_recall *recall) {
    for (size_t row = 0; row < batch->input_count; row++) {
        gk_neighbour_entry entry = {.query = gk_texts_at(batch->texts[QUERY], row)};
        const char *rank_text = gk_texts_at(batch->texts[RANK], row);
        const char *neighbour = gk_texts_at(batch->texts[NEIGHBOUR], row);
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
static void take_matrix(const gk_table *batch, gk_neighbour_sink *sink, gk_recall *recall) {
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
                 (gk_neighbour_entry){query, value == PADDING ? NULL : neighbour, column + 1});
        }
    }
}

void gk_read_neighbours(gk_read_options options, const char *const *paths, size_t count,
                        gk_neighbour_sink *sink, gk_recall *recall) {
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
