// Each row's exact distance to its centroid, and their exact weighted total.
#pragma once

#include "kernels/cuda/kmeans/assignment.cuh"

namespace gk {

// `total` is room on the card.
gk_total measure_inertia(const Assignment &job, const double *weights, double *squared_distances,
                         gk_total *total);

} // namespace gk
