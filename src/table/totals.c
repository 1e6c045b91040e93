#include "table/totals.h"

#include "common/memory.h"
#include "runtime/ranks.h"
#include "table/text/layout/sample.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

// This rank's rows of one file, of which there may be none.
typedef struct {
    const gk_table_storage *storage;
    size_t first;
    size_t end;                     // not counting the file's last row
    bool has_last;                  // which is then at `end`
    const gk_earlier_rows *earlier; // those of the batches before, or NULL in a whole table
} file_rows;

static void combine(const file_rows *rows, double *values, size_t count, gk_reduction how) {
    if (rows->storage->options->across_ranks) {
        gk_ranks_reduce(values, count, how);
    }
}

static bool is_numeric(const gk_plan *plan, size_t feature) {
    return plan->roles[plan->feature_columns[feature]].category_slot == GK_NONE;
}

static size_t rows_above_last(const file_rows *rows) {
    return rows->end - rows->first + (rows->earlier ? rows->earlier->count : 0);
}

// Spares an ordinary large table a pass: a sum of thousands of rows dwarfs those just above it.
static bool may_be_large_sum(const file_rows *rows) {
    enum { MANY_ROWS = 4096, ROWS_COMPARED = 64 };
    const gk_table_storage *storage = rows->storage;
    bool is_large = rows->end - rows->first < ROWS_COMPARED || rows_above_last(rows) < MANY_ROWS;
    for (size_t feature = 0; !is_large && feature < storage->width; feature++) {
        double half = fabs(gk_storage_get(storage, rows->end, feature)) / 2;
        is_large = half > 0;
        for (size_t row = rows->end - ROWS_COMPARED; is_large && row < rows->end; row++) {
            is_large = !(fabs(gk_storage_get(storage, row, feature)) > half);
        }
    }
    return is_large;
}

static bool is_called_total(const file_rows *rows) {
    for (size_t slot = 0; slot < rows->storage->plan->slot_count; slot++) {
        const gk_texts *texts = &rows->storage->slots[slot];
        const char *text = rows->end < texts->count ? gk_texts_at(texts, rows->end) : "";
        if (strcasestr(text, "total") || strncasecmp(text, "sum", strlen("sum")) == 0) {
            return true;
        }
    }
    return false;
}

static void add_value(gk_column_sum *column, double value) {
    column->sum += isnan(value) ? 0 : value;
    column->largest = fabs(value) > column->largest ? fabs(value) : column->largest;
}

// How many times the largest value above it the last one is, or -1 if it is not their sum.
static double lead_of_sum(const file_rows *rows, size_t feature) {
    const double rounding = 1e-3; // cells are often saved with fewer digits than were added
    gk_column_sum above = rows->earlier ? rows->earlier->columns[feature] : (gk_column_sum){0};
    for (size_t row = rows->first; row < rows->end; row++) {
        gk_will_touch(gk_storage_address(rows->storage, row));
        add_value(&above, gk_storage_get(rows->storage, row, feature));
    }
    double sums[] = {above.sum,
                     rows->has_last ? gk_storage_get(rows->storage, rows->end, feature) : 0};
    double largest = above.largest;
    combine(rows, sums, 2, GK_ADD_NUMBERS);
    combine(rows, &largest, 1, GK_MOST_NUMBER);
    double last = sums[1];
    if (fabs(last - sums[0]) > rounding * fmax(fabs(last), largest)) {
        return -1;
    }
    return largest > 0 && !isnan(last) ? fabs(last) / largest : 0;
}

// Among few rows or small counts a sum is often chance, so there it takes more evidence. So it does
// where some of the columns hold something else, such as an average.
static bool ends_in_totals(const file_rows *rows) {
    enum { FEWEST_IF_NAMED = 2, FEWEST_IF_PLAIN = 4, FEWEST = 7, MOST_EXTRA_MISSES = 2 };
    const double clear_lead = 1.5;
    const double clear_in_all = 3;
    double facts[] = {(double)rows_above_last(rows), rows->has_last && may_be_large_sum(rows),
                      rows->has_last && is_called_total(rows)};
    combine(rows, facts, 3, GK_ADD_NUMBERS);
    double rows_above = facts[0];
    bool is_named = facts[2] > 0;
    if (facts[1] == 0 || rows_above < (is_named ? FEWEST_IF_NAMED : FEWEST_IF_PLAIN)) {
        return false;
    }
    size_t misses = 0;
    size_t leads = 0;
    size_t clear_leads = 0;
    double all_leads = 0;
    for (size_t feature = 0; feature < rows->storage->width; feature++) {
        double lead = is_numeric(rows->storage->plan, feature) ? lead_of_sum(rows, feature) : 0;
        misses += lead < 0;
        if (misses > leads + MOST_EXTRA_MISSES) { // which spares a wide table most of its columns
            return false;
        }
        leads += lead > 1;
        clear_leads += lead > clear_lead;
        all_leads += lead;
    }
    if (misses > 0) {
        return misses <= leads && (is_named || (rows_above >= FEWEST && clear_leads > 1));
    }
    return clear_leads > 1 ||
           (leads > 0 && (is_named || (rows_above >= FEWEST && all_leads > clear_in_all)));
}

static void list_totals(gk_table_storage *storage, size_t row) {
    gk_warn("%s: leaving out the last row, which is the sum of the others",
            gk_storage_place(storage, row).text);
    storage->totals = gk_resize(storage->totals, storage->total_count + 1, sizeof(size_t));
    storage->totals[storage->total_count++] = row;
}

// Whether the text ends before a byte that no blank row has. A pipe that falls silent instead has a
// writer that is waiting for its answer, so the sum was chance.
static bool has_no_more_rows(gk_source *source) {
    enum { PATIENCE_MS = 2000 };
    for (size_t at = 0; at < GK_SAMPLE_BYTES; at++) {
        if (at == gk_source_available(source) && !gk_source_fill_within(source, PATIENCE_MS)) {
            return source->ended;
        }
        if (!strchr(GK_DELIMITERS " \r\n", gk_source_bytes(source)[at])) {
            break;
        }
    }
    return false;
}

static void find_in_batch(gk_reader *reader, gk_table_storage *storage) {
    enum { MOST_VALUES = 1 << 20 }; // beyond a spreadsheet's usual size, the sums only cost time
    gk_input *input = &reader->inputs[reader->current];
    gk_earlier_rows *earlier = &reader->earlier;
    if (storage->width == 0 || input->rows_read > MOST_VALUES / storage->width) {
        return;
    }
    if (input->rows_read == storage->count) {
        free(earlier->columns);
        *earlier = (gk_earlier_rows){gk_alloc_zeroed(storage->width, sizeof(gk_column_sum)), 0};
    }
    file_rows rows = {storage, 0, storage->count - 1, true, earlier};
    if (ends_in_totals(&rows) && has_no_more_rows(input->source)) {
        list_totals(storage, rows.end);
    }
    for (size_t row = 0; row < storage->count; row++) {
        const void *values = gk_storage_address(storage, row);
        for (size_t feature = 0; feature < storage->width; feature++) {
            add_value(&earlier->columns[feature], gk_value_at(storage->type, values, feature));
        }
    }
    earlier->count += storage->count;
}

void gk_find_totals(gk_reader *reader, gk_table_storage *storage) {
    if (!storage->whole) {
        find_in_batch(reader, storage);
        return;
    }
    for (size_t file = 0, first = 0; file < reader->input_count; file++) {
        size_t count = reader->inputs[file].rows_read;
        file_rows rows = {storage, first, first + count, false, NULL};
        double last_rank = count > 0 ? (double)gk_rank() : -1;
        combine(&rows, &last_rank, 1, GK_MOST_NUMBER);
        rows.has_last = last_rank == (double)gk_rank();
        rows.end -= rows.has_last;
        if (ends_in_totals(&rows) && rows.has_last) {
            list_totals(storage, rows.end);
        }
        first += count;
    }
}
