// The potentials of greedy k-means++.
#pragma once

#include "kernels/cuda/nearest.cuh"

namespace gk {

class SeedTrials {
  public:
    SeedTrials(Arena &arena, const Assignment &job, const double *weights, size_t most_trials);

    // These are `seed_try` and `seed_keep` of kernels/kmeans.h.
    void attempt(const size_t *candidates, size_t trials, bool first, double *block_sums);
    const double *keep(size_t trial);

  private:
    Assignment job_;
    const double *weights_;
    double *candidates_ = nullptr; // [trial][width]
    double *potentials_ = nullptr; // [trial][row]
    double *block_sums_ = nullptr;
    double *kept_ = nullptr;
    std::vector<double> host_kept_;
};

} // namespace gk
