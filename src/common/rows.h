// A matrix of features as the algorithms see it.
#ifndef GK_COMMON_ROWS_H
#define GK_COMMON_ROWS_H

#include "common/portable.h"

#include <stddef.h>

typedef enum { GK_FLOAT32, GK_FLOAT64 } gk_value_type;

// Scaling and normalising happen on each read, in float64, so that float32 input stays float32 in
// memory and can travel to the GPU before its statistics are known. The struct owns nothing.
typedef struct {
    const void *values; // row-major with no padding, all finite
    gk_value_type type;
    size_t count;
    size_t width;
    const double *shift; // per column; NULL, like `scale`, when the columns are not scaled
    const double *scale;
    const double *norms; // per row, never zero; NULL unless the metric is cosine
} gk_rows;

GK_INLINE size_t gk_value_size(gk_value_type type) {
    return type == GK_FLOAT32 ? sizeof(float) : sizeof(double);
}

GK_INLINE size_t gk_rows_bytes(const gk_rows *rows) {
    return rows->count * rows->width * gk_value_size(rows->type);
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
    size_t at = row * rows->width + column;
    double stored = rows->type == GK_FLOAT32 ? (double)((const float *)rows->values)[at]
                                             : ((const double *)rows->values)[at];
    return gk_rows_transform(rows, row, column, stored);
}

#endif
