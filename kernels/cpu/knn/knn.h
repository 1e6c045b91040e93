// The threaded, vectorised neighbour search.
#ifndef GK_KERNELS_CPU_KNN_KNN_H
#define GK_KERNELS_CPU_KNN_KNN_H

#include "common/random.h"
#include "kernels/cpu/simd/isa.h"
#include "kernels/knn.h"

GK_BEGIN_C

// One for each instruction set. Only those that are usable may be opened.
extern const gk_knn_kernel gk_knn_cpu_kernels[GK_ISA_COUNT];

// For rows of few columns, and not for inner products. Its batches may be of any size.
extern const gk_knn_kernel gk_knn_tree_kernel;

// Whether a scan of such a reference begins with the int8 screen. `k` is 0 for a radius.
bool gk_int8_pays(gk_isa isa, size_t rows, size_t width, size_t k);

// A scan for a large k first searches a sample, which has this row from each run of `stride`.
static inline size_t gk_knn_sampled_row(size_t run, size_t stride) {
    return run * stride + gk_scramble(run) % stride;
}

GK_END_C

#endif
