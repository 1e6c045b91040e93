// A matrix of features without its zeros, in compressed sparse row (CSR) form.
#ifndef GK_ROWS_SPARSE_SPARSE_ROWS_H
#define GK_ROWS_SPARSE_SPARSE_ROWS_H

#include "rows/rows.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

GK_BEGIN_C

#define GK_NO_COLUMN UINT32_MAX

// Row r has the entries from starts[r] up to starts[r + 1], in rising order of column. The values
// are finite and unscaled. The struct owns its arrays only if a function below returned it.
typedef struct gk_sparse_rows {
    size_t *starts;
    uint32_t *columns;
    double *values;
    size_t count;
    size_t width;
} gk_sparse_rows;

typedef struct {
    size_t row;
    size_t column;
} gk_cell_place;

// Whether rows with so many entries each, on average, are better held without their zeros. Narrow
// rows never are: the dense solver can afford their whole Hessian.
GK_INLINE bool gk_is_worth_sparse(double width, double entries_per_row) {
    return width > 512 && width > 10 * entries_per_row;
}

GK_INLINE size_t gk_sparse_entries(const gk_sparse_rows *rows) {
    return rows->starts[rows->count] - rows->starts[0];
}

// Those of the sparse rows, or of the dense ones if `sparse` is NULL.
GK_INLINE size_t gk_stored_bytes(const gk_rows *dense, const gk_sparse_rows *sparse) {
    return sparse ? gk_sparse_entries(sparse) * (sizeof(uint32_t) + sizeof(double))
                  : gk_rows_bytes(dense);
}

// A view of `count` rows from `first`.
GK_INLINE gk_sparse_rows gk_sparse_slice(const gk_sparse_rows *rows, size_t first, size_t count) {
    gk_sparse_rows slice = *rows;
    slice.starts += first;
    slice.count = count;
    return slice;
}

// How many of the `count` rising numbers are below `wanted`.
GK_INLINE size_t gk_count_below(const uint32_t *sorted, size_t count, size_t wanted) {
    size_t low = 0;
    while (count > 0) {
        size_t half = count / 2;
        bool is_below = sorted[low + half] < wanted;
        low += is_below ? half + 1 : 0;
        count = is_below ? count - half - 1 : half;
    }
    return low;
}

// Where a row's value in a column is, or NULL if it has no entry there.
GK_INLINE double *gk_sparse_find(const gk_sparse_rows *rows, size_t row, size_t column) {
    size_t start = rows->starts[row];
    size_t at =
        start + gk_count_below(rows->columns + start, rows->starts[row + 1] - start, column);
    return at < rows->starts[row + 1] && rows->columns[at] == column ? rows->values + at : NULL;
}

// Allocates `count` empty rows, with room for that many entries in all.
gk_sparse_rows gk_sparse_alloc(size_t count, size_t width, size_t entries);
void gk_sparse_free(gk_sparse_rows *rows);

// A copy of the rows with the `chosen` numbers.
gk_sparse_rows gk_sparse_gather(const gk_sparse_rows *rows, const size_t *chosen, size_t count);

// A copy in which column c has become column renumbered[c] of `width`, or has been dropped if that
// is GK_NO_COLUMN. The new numbers must keep the columns' order.
gk_sparse_rows gk_sparse_select(const gk_sparse_rows *rows, const uint32_t *renumbered,
                                size_t width);

// The rows that are not in one of the `groups`, without the memory for a copy: their entries are
// moved together within the arrays of `rows`, over those of the group. So `rows` is unusable until
// gk_sparse_put_back has been given the result, which it releases, and a copy of the group's rows.
gk_sparse_rows gk_sparse_leave_out(const gk_sparse_rows *rows, const uint32_t *groups,
                                   size_t group);
void gk_sparse_put_back(const gk_sparse_rows *rows, const uint32_t *groups, size_t group,
                        gk_sparse_rows *others, const gk_sparse_rows *left_out);

// Writes all `width` values of a row, zeros included.
void gk_sparse_load(const gk_sparse_rows *rows, size_t row, double *values);

GK_END_C

#endif
