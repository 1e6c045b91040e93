// Each cluster's exact sums, kept up to date by moving only the rows whose label changed.
#pragma once

#include "kernels/cuda/nearest.cuh"

namespace gk {

class ClusterSums {
  public:
    // A cluster's record is the limbs of its columns, limb by limb, and then those of its weight.
    // With few clusters the records are repeated, so that atomics do not queue for one address.
    struct Records {
        int64_t *limbs;
        gk_sum_layout value_layout;
        gk_sum_layout weight_layout;
        size_t k;
        size_t width;
        size_t stride;
        unsigned copies;
    };

    ClusterSums(Arena &arena, const Assignment &job, const double *weights,
                const gk_kmeans_problem &problem);

    // These are `accumulate` and `update` of kernels/kmeans.h.
    size_t follow_labels(double *cluster_weights);
    void move_centroids(double *squared_shifts);

  private:
    Assignment job_;
    const double *weights_;
    bool spherical_;
    Records records_;
    gk_cluster *summed_labels_;
    double *means_;
    double *shifts_;
    double *summary_; // each cluster's weight, then the count of moved rows: one download
    std::vector<double> host_summary_;
};

} // namespace gk
