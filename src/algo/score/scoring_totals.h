// Where a model has been applied to rows, and what that has cost so far.
#ifndef GK_ALGO_SCORE_SCORING_TOTALS_H
#define GK_ALGO_SCORE_SCORING_TOTALS_H

#include "kernels/gpu.h"

typedef struct {
    const char *kernel;
    const gk_gpu *gpu; // NULL on the CPU
    size_t gpu_peak_bytes;
    double upload_seconds;
    double compute_seconds;
} gk_scoring_totals;

#endif
