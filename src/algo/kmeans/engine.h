// A k-means problem that is open on a back end.
#ifndef GK_ALGO_KMEANS_ENGINE_H
#define GK_ALGO_KMEANS_ENGINE_H

#include "kernels/kmeans.h"

typedef struct {
    gk_kmeans_problem problem;
    const gk_kmeans_kernel *kernel; // the back end, or its stand-in (kmeans_blocks.h)
    void *state;
    const gk_kmeans_kernel *back_end;
    size_t streamed_rows;
    size_t assignments;
    double rechecked; // the sum, over the assignments, of the share of rows left to float64
} gk_kmeans_engine;

#endif
