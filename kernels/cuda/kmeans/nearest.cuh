// Finds each row's nearest centroid. A screen settles most rows, and lists the rest for float64.
#pragma once

#include "kernels/cuda/kmeans/margins.cuh"
#include "kernels/cuda/screen/screen.cuh"

#include <memory>

namespace gk {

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

void assign_directly(const Assignment &job, const uint32_t *list, size_t count);

class CentroidScreen {
  public:
    struct Outcome {
        size_t rechecked;  // rows that needed float64
        size_t unscreened; // those of them that needed it for every centroid
    };

    virtual ~CentroidScreen() = default;

    // Labels at least the open rows, and writes the margin of each row that it labels.
    virtual Outcome assign(const Frame &frame, const OpenRows &open, Margin *margins) = 0;
};

// For at most kScreenMostVectors rows and centroids, of at most kScreenMostWidth columns.
std::unique_ptr<CentroidScreen> make_tensor_screen(Arena &arena, const Assignment &job,
                                                   const ScreenedRows &screened);

// Puts a screen in int8 in front of that one, where it could save time.
std::unique_ptr<CentroidScreen> behind_int8_screen(Arena &arena, const gk_kmeans_problem &problem,
                                                   const Assignment &job, TensorCores cores,
                                                   std::unique_ptr<CentroidScreen> finer);

// For at most GK_NARROW_WIDTH columns.
std::unique_ptr<CentroidScreen> make_narrow_screen(Arena &arena, const Assignment &job);

} // namespace gk
