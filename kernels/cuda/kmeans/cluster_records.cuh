// Where each cluster's exact sums lie on the card.
#pragma once

#include "kernels/cuda/kmeans/assignment.cuh"

namespace gk {

// A cluster's record is the limbs of its columns, limb by limb, and then those of its weight. With
// few clusters the records are repeated, so that atomics do not queue for one address.
struct ClusterRecords {
    int64_t *limbs;
    gk_sum_layout value_layout;
    gk_sum_layout weight_layout;
    size_t k;
    size_t width;
    size_t stride;
    unsigned copies;

    __device__ int64_t *of(unsigned copy, size_t cluster) const {
        return limbs + (copy * k + cluster) * stride;
    }

    __device__ size_t weight_offset() const {
        return width * value_layout.limbs;
    }
};

// Moves each row whose label is not its `summed_labels` entry from the one record to the other,
// updates that entry, and adds one to `moved`.
void move_relabelled_rows(const Assignment &job, const double *weights, gk_cluster *summed_labels,
                          const ClusterRecords &records, unsigned long long *moved);

} // namespace gk
