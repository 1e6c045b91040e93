// The shifts, scales and norms through which a gk_rows view sees its stored values.
#ifndef GK_ROWS_SCALING_H
#define GK_ROWS_SCALING_H

#include "common/choices.h"
#include "rows/column_stats.h"

#include <stdbool.h>

GK_BEGIN_C

// Fills a shift and a scale for each column from the statistics of its stored values. Constant
// columns get scale 1, and so do those marked in `one_hot`, which may be NULL. Ends the process,
// naming the column, if one's range is beyond float64.
void gk_scaling_fit(gk_scale kind, const gk_column_stats *columns, size_t width,
                    const bool *one_hot, char *const *names, double *shift, double *scale);

// Warns when one of several columns holds over 95% of the variance.
void gk_warn_of_dominant_column(const gk_column_stats *columns, size_t width, char *const *names);

// The Euclidean length, with no overflow or underflow on the way to it.
double gk_norm(const double *values, size_t width);

// What the cosine metric divides each row by.
typedef struct {
    double *norms; // 1 for a row of zeros
    bool *is_zero; // NULL when there is no such row
} gk_row_norms;

// `rows` must have no norms yet. Ends the process if a row's length is beyond float64.
gk_row_norms gk_row_norms_of(const gk_rows *rows);
void gk_row_norms_free(gk_row_norms *norms);

GK_END_C

#endif
