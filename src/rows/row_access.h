// Reading whole rows out of a gk_rows view.
#ifndef GK_ROWS_ROW_ACCESS_H
#define GK_ROWS_ROW_ACCESS_H

#include "rows/rows.h"

GK_BEGIN_C

// A view of `count` of this rank's rows, from `first`.
GK_INLINE gk_rows gk_rows_slice(const gk_rows *rows, size_t first, size_t count) {
    gk_rows slice = *rows;
    if (rows->parts) {
        slice.first_in_parts += first;
    } else {
        slice.values = gk_rows_stored(rows, first);
    }
    slice.norms = rows->norms ? rows->norms + first : NULL;
    slice.count = count;
    slice.spread = NULL;
    return slice;
}

// Writes gk_rows_value for every cell of `count` rows from `first`.
void gk_rows_load(const gk_rows *rows, size_t first, size_t count, double *values);

// The same for the row with this number in the whole table. Every rank must call it.
void gk_rows_collect(const gk_rows *rows, size_t number, double *values);

// The same values, in place when they are stored densely as they are seen, else in `scratch`.
const double *gk_rows_view(const gk_rows *rows, size_t first, size_t count, double *scratch);

// Copies a range of the bytes that the stored rows have as a dense matrix. It may split rows.
void gk_rows_copy_bytes(const gk_rows *rows, size_t offset, size_t length, void *into);

// How many rows of this width are worth handing to a thread at once.
size_t gk_rows_per_task(size_t width);

// A dense copy of chosen rows, which shares the original's shift and scale.
typedef struct {
    gk_rows rows;
    char *values;
    double *norms;
} gk_row_subset;

// The first chooses among this rank's rows. The second chooses among those of the whole table, or
// takes them from `first` on if `chosen` is NULL, and every rank must call it.
gk_row_subset gk_row_subset_gather(const gk_rows *rows, const size_t *chosen, size_t count);
gk_row_subset gk_row_subset_collect(const gk_rows *rows, const size_t *chosen, size_t first,
                                    size_t count);
void gk_row_subset_free(gk_row_subset *subset);

GK_END_C

#endif
