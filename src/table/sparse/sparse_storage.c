#include "table/sparse/sparse_storage.h"

#include "common/memory.h"
#include "common/sizes.h"

#include <math.h>
#include <stdlib.h>

void gk_sparse_reserve(gk_sparse_storage *storage, size_t rows, size_t entries) {
    gk_region_reserve(&storage->starts, gk_size_product(rows + 1, sizeof(size_t)));
    gk_region_reserve(&storage->columns, gk_size_product(entries + 1, sizeof(uint32_t)));
    gk_region_reserve(&storage->values, gk_size_product(entries + 1, sizeof(double)));
    storage->rows.starts = storage->starts.start;
    storage->rows.columns = storage->columns.start;
    storage->rows.values = storage->values.start;
}

void gk_sparse_release(gk_sparse_storage *storage) {
    gk_region_release(&storage->starts);
    gk_region_release(&storage->columns);
    gk_region_release(&storage->values);
}

void gk_sparse_compact(gk_sparse_rows *rows, const size_t *kept, size_t count) {
    size_t place = 0;
    for (size_t to = 0; to < count; to++) {
        size_t from = kept ? kept[to] : to;
        size_t at = rows->starts[from];
        size_t end = rows->starts[from + 1];
        gk_will_touch(rows->values + at);
        for (rows->starts[to] = place; at < end; at++) {
            rows->columns[place] = rows->columns[at];
            rows->values[place] = rows->values[at];
            place += rows->columns[place] != GK_NO_COLUMN;
        }
    }
    rows->starts[rows->count = count] = place;
}

double *gk_sparse_means(const gk_sparse_rows *rows, const gk_spread *spread) {
    double total = (double)gk_count_across(spread, rows->count);
    double *means = gk_alloc_zeroed(rows->width, sizeof *means);
    double *missing = gk_alloc_zeroed(rows->width, sizeof *missing);
    for (size_t at = 0; at < gk_sparse_entries(rows); at++) {
        bool is_missing = isnan(rows->values[at]);
        missing[rows->columns[at]] += is_missing;
        means[rows->columns[at]] += is_missing ? 0 : rows->values[at] / total;
    }
    gk_reduce_across(spread, means, rows->width, GK_ADD_NUMBERS);
    gk_reduce_across(spread, missing, rows->width, GK_ADD_NUMBERS);
    for (size_t column = 0; column < rows->width; column++) {
        means[column] *= missing[column] < total ? total / (total - missing[column]) : NAN;
    }
    free(missing);
    return means;
}
