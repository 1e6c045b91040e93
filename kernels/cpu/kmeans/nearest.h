// Each row's nearest target: screened in low precision, and decided in float64 where that leaves
// doubt. Rows that provably keep their target from one search to the next are passed over.
#ifndef GK_KERNELS_CPU_KMEANS_NEAREST_H
#define GK_KERNELS_CPU_KMEANS_NEAREST_H

#include "kernels/cpu/kmeans/margins.h"
#include "kernels/cpu/simd/ops.h"

// The caller sets the first four, and zeroes the rest.
typedef struct {
    const gk_cpu_ops *ops;
    const gk_screen_ops *screen; // gives way to that of `ops` if it lets too much through
    gk_rows rows;
    size_t k;

    gk_frame frame;
    gk_screen_copy row_copy;
    gk_screen_copy target_copy;
    gk_margins margins;
    size_t screened; // rows, in the last search
} gk_nearest_search;

// Makes the copy of the rows.
void gk_nearest_prepare(gk_nearest_search *search);
void gk_nearest_close(gk_nearest_search *search);

// The lower target wins a tie. `nearest` starts as zeros, and then holds what the last search left,
// except for rows whose margins have been forgotten. Returns how many rows float64 decided.
size_t gk_find_nearest(gk_nearest_search *search, const double *targets, uint32_t *nearest);

#endif
