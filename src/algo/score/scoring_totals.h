// Where a model has been applied to rows, and what that has cost so far.
#ifndef GK_ALGO_SCORE_SCORING_TOTALS_H
#define GK_ALGO_SCORE_SCORING_TOTALS_H

#include "common/clock.h"
#include "kernels/gpu.h"

typedef struct {
    const char *kernel;
    const gk_gpu *gpu; // NULL on the CPU
    size_t gpu_peak_bytes;
    gk_stage_times seconds; // upload and compute
} gk_scoring_totals;

#endif
