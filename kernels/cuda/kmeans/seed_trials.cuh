// The potentials of greedy k-means++. A candidate lowers those of few rows, so where there is a
// tensor-core screen it picks out the pairs that are worth measuring.
#pragma once

#include "kernels/cuda/kmeans/assignment.cuh"
#include "kernels/cuda/screen/screen.cuh"

namespace gk {

class SeedTrials {
  public:
    // `screened` may be null. It must be prepared before the first attempt.
    SeedTrials(Arena &arena, const Assignment &job, const double *weights, size_t most_trials,
               const ScreenedRows *screened);

    // These are `seed_try` and `seed_keep` of kernels/kmeans.h.
    void attempt(const size_t *candidates, size_t trials, bool first, double *block_sums);
    const double *keep(size_t trial);

    struct Potentials {
        const double *weights;
        double *tried; // [trial][row]
        double *block_sums;
        double *kept;
        double *kept_on_host; // which the card writes only where it changes
    };

  private:
    Assignment job_;
    const ScreenedRows *screened_;
    Potentials potentials_ = {};
    double *candidates_ = nullptr; // [trial][width]
    bool is_first_ = true;
    ScreenCopy candidate_copy_ = {};
    float *limits_ = nullptr;
    WithinLimit nearer_ = {};
};

} // namespace gk
