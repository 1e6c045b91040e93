// What the passes of k-means on the card share.
#pragma once

#include "kernels/cuda/screen/direct.cuh"
#include "kernels/cuda/screen/frame.cuh"
#include "kernels/kmeans.h"

namespace gk {

constexpr size_t kLabelPadding = 8; // so that labels can be loaded several at a time

// Everything is on the card.
struct Assignment {
    gk_gpu *gpu;
    gk_rows rows;
    gk_rows centroids; // plain float64
    gk_cluster *labels;
};

// A squared distance as a score's true value, rounded up.
__device__ inline double placed_in(const Frame &frame, double distance) {
    return __dmul_ru(__dmul_ru(distance, frame.scale), frame.scale / 2);
}

// Rows that a kernel passes on to a slower, surer one.
struct RowList {
    uint32_t *rows;
    uint32_t *count;

    // The compiler merges a warp's increments into one.
    __device__ void add(size_t row) const {
        rows[atomicAdd(count, 1)] = uint32_t(row);
    }
};

} // namespace gk
