// Finds each row's nearest centroid. A screen settles most rows, and lists the rest for float64.
#pragma once

#include "kernels/cuda/direct.cuh"
#include "kernels/cuda/screen.cuh"
#include "kernels/kmeans.h"

#include <memory>

namespace gk {

// Rows that a kernel passes on to a slower, surer one.
struct RowList {
    uint32_t *rows;
    uint32_t *count;

    // The compiler merges a warp's increments into one.
    __device__ void add(size_t row) const {
        rows[atomicAdd(count, 1)] = uint32_t(row);
    }
};

struct Nearest {
    double distance = INFINITY;
    gk_cluster cluster = GK_NO_CLUSTER;

    __device__ void consider(double other_distance, gk_cluster other) {
        if (other_distance < distance || (other_distance == distance && other < cluster)) {
            distance = other_distance;
            cluster = other;
        }
    }
};

// Everything is on the card.
struct Assignment {
    gk_gpu *gpu;
    gk_rows rows;
    gk_rows centroids; // plain float64
    gk_cluster *labels;
};

void assign_directly(const Assignment &job, const uint32_t *list, size_t count);

class CentroidScreen {
  public:
    struct Outcome {
        size_t rechecked;  // rows that needed float64
        size_t unscreened; // those of them that needed it for every centroid
    };

    virtual ~CentroidScreen() = default;
    virtual void prepare(const gk_rows &host_rows) = 0;
    virtual Outcome assign() = 0;
};

// For at most kScreenMostVectors rows and centroids, of at most kScreenMostWidth columns.
std::unique_ptr<CentroidScreen> make_tensor_screen(Arena &arena, const Assignment &job,
                                                   TensorCores cores);

// The same, for at most GK_NARROW_WIDTH columns.
std::unique_ptr<CentroidScreen> make_narrow_screen(Arena &arena, const Assignment &job);

} // namespace gk
