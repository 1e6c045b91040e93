// Each cluster's exact sums, kept up to date by moving only the rows whose label changed.
#pragma once

#include "kernels/cuda/kmeans/cluster_records.cuh"

namespace gk {

class ClusterSums {
  public:
    ClusterSums(Arena &arena, const Assignment &job, const double *weights,
                const gk_kmeans_problem &problem);

    // These are `accumulate`, `add_sums` and `update` of kernels/kmeans.h.
    size_t follow_labels(double *cluster_weights);
    void add_to(int64_t *host_records) const;
    void move_centroids(double *squared_shifts);

  private:
    Assignment job_;
    const double *weights_;
    bool spherical_;
    ClusterRecords records_;
    gk_cluster *summed_labels_;
    double *means_;
    double *shifts_;
    double *summary_; // each cluster's weight, then the count of moved rows: one download
    std::vector<double> host_summary_;
};

} // namespace gk
