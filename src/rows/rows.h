// A matrix of features as the algorithms see it.
#ifndef GK_ROWS_ROWS_H
#define GK_ROWS_ROWS_H

#include "common/portable.h"
#include "rows/row_parts.h"
#include "rows/value_type.h"

#include <stddef.h>

// Lets a C++ initialiser leave a field out, as a designated one does in C.
#ifdef __cplusplus
#define GK_ZERO_IF_OMITTED = {}
#else
#define GK_ZERO_IF_OMITTED
#endif

typedef struct gk_spread gk_spread;
typedef struct gk_mirror gk_mirror;

// Scaling and normalising happen on each read, in float64, so that input keeps its own type in
// memory and can travel to the GPU before its statistics are known. The struct owns nothing.
typedef struct {
    const void *values; // row-major with no padding, all finite
    gk_value_type type;
    size_t count;
    size_t width;
    const double *shift; // per column; NULL, like `scale`, when the columns are not scaled
    const double *scale;
    const double *norms; // per row, never zero; NULL unless the metric is cosine

    // Only a table that is mapped has parts, and rows on the card never do. `values` is then
    // NULL, and a row's address tells nothing of the next one's.
    const gk_row_parts *parts GK_ZERO_IF_OMITTED;
    size_t first_in_parts GK_ZERO_IF_OMITTED; // which of their rows is row 0 here

    // Under --mpi these are one rank's share of a table (rows/spread.h). Kernels ignore it.
    const gk_spread *spread GK_ZERO_IF_OMITTED;

    // Where their statistics may be found faster (rows/mirror.h); usually NULL.
    const gk_mirror *mirror GK_ZERO_IF_OMITTED;
} gk_rows;

GK_INLINE size_t gk_rows_bytes(const gk_rows *rows) {
    return rows->count * rows->width * gk_value_size(rows->type);
}

GK_INLINE const void *gk_rows_stored(const gk_rows *rows, size_t row) {
#ifndef __CUDA_ARCH__
    if (__builtin_expect(rows->parts != NULL, 0)) {
        return gk_row_parts_address(rows->parts, rows->first_in_parts + row);
    }
#endif
    return (const char *)rows->values + row * rows->width * gk_value_size(rows->type);
}

// What the algorithms see in place of a stored value.
GK_INLINE double gk_rows_transform(const gk_rows *rows, size_t row, size_t column, double stored) {
    double value = stored;
    if (rows->shift) {
        value = (value - rows->shift[column]) / rows->scale[column];
    }
    if (rows->norms) {
        value /= rows->norms[row];
    }
    return value;
}

GK_INLINE double gk_rows_value(const gk_rows *rows, size_t row, size_t column) {
    const void *values = rows->values;
    size_t at = row * rows->width + column;
#ifndef __CUDA_ARCH__
    if (__builtin_expect(rows->parts != NULL, 0)) {
        values = gk_rows_stored(rows, row);
        at = column;
    }
#endif
    return gk_rows_transform(rows, row, column, gk_value_at(rows->type, values, at));
}

#endif
