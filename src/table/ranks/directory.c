// Rank 0's view of a table that is spread over the ranks.
#include "common/memory.h"
#include "rows/spread.h"
#include "runtime/region.h"
#include "table/table.h"

#include <stdlib.h>
#include <string.h>

static const gk_texts *join_texts(const gk_texts *own) {
    if (!own) {
        return NULL;
    }
    gk_texts *joined = gk_alloc(1, sizeof *joined);
    *joined = gk_texts_joined(own, gk_join_at_first_rank);
    return joined;
}

static size_t *join_input_rows(const gk_table *table) {
    size_t *numbers = gk_alloc_big(table->rows.count, sizeof *numbers);
    for (size_t row = 0; row < table->rows.count; row++) {
        numbers[row] = table->first_input_row + gk_table_input_row(table, row);
    }
    size_t total = 0;
    size_t *joined = gk_join_at_first_rank(numbers, table->rows.count, sizeof *numbers, &total);
    gk_free_big(numbers);
    return joined;
}

const gk_table *gk_table_directory(const gk_table *table) {
    if (!table->rows.spread) {
        return table;
    }
    gk_table whole = {
        .rows = {.count = gk_total_rows(&table->rows), .width = table->rows.width},
        .input_count = gk_total_rows(&table->rows) + table->total_skipped,
        .total_skipped = table->total_skipped,
        .has_integer_ids = table->has_integer_ids,
        .labels_are_categorical = table->labels_are_categorical,
        .schema = table->schema,
        .own_share = table,
    };
    whole.input_rows = table->total_skipped > 0 ? join_input_rows(table) : NULL;
    whole.ids = join_texts(table->ids);
    whole.labels = join_texts(table->labels);
    whole.shown_count = table->shown_count;
    whole.shown = gk_alloc(whole.shown_count, sizeof *whole.shown);
    for (size_t at = 0; at < whole.shown_count; at++) {
        whole.shown[at] = table->shown[at];
        whole.shown[at].texts = join_texts(table->shown[at].texts);
    }
    if (gk_rank() > 0) {
        for (size_t at = 0; at < whole.shown_count; at++) {
            free((void *)whole.shown[at].texts);
        }
        free(whole.shown);
        free((void *)whole.ids);
        free((void *)whole.labels);
        return NULL;
    }
    return memcpy(gk_alloc(1, sizeof whole), &whole, sizeof whole);
}
