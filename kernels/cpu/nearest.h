// Each row's nearest target: screened in float32, and decided in float64 where that leaves doubt.
#ifndef GK_KERNELS_CPU_NEAREST_H
#define GK_KERNELS_CPU_NEAREST_H

#include "kernels/cpu/ops.h"

// The copies share a frame, and have the lanes that `ops` asks for.
typedef struct {
    const gk_cpu_ops *ops;
    const gk_rows *rows;
    const gk_screen_copy *row_copy;
    const double *targets;
    const gk_screen_copy *target_copy;
} gk_nearest_search;

// The lower target wins a tie. Returns how many rows were decided in float64.
size_t gk_find_nearest(const gk_nearest_search *search, uint32_t *nearest);

#endif
