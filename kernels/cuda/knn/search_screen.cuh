// Search through the tensor-core screen: a limit for each query, one sweep that lists the rows
// within it, and float64 for those alone.
#pragma once

#include "kernels/cuda/knn/search.cuh"
#include "kernels/cuda/screen/screen.cuh"

#include <optional>

namespace gk {

class ReferenceScreen {
  public:
    struct Plan {
        size_t sample_rows; // swept first, to find the limits for `nearest`
        unsigned fewest_sample_splits;
        size_t capacity;     // candidates for a query
        size_t most_queries; // in one call
    };

    // Empty when a screen would not help, or would take too much memory.
    static std::optional<Plan> plan_for(const gk_knn_problem &problem);

    ReferenceScreen(Arena &arena, const gk_knn_problem &problem, const Plan &plan,
                    TensorCores cores);

    // Call it for each batch, before the others.
    void begin_batch(const Search &search, const gk_rows &host_queries);

    // Fills the results of a run of queries, but for those whose count is above the capacity.
    // `room` holds capacity entries for each.
    std::vector<uint32_t> nearest(const Search &search, QueryChoice run, gk_neighbour *room);

    // Lists the candidates of a run of queries for `pool`, and returns their counts.
    std::vector<uint32_t> list_within(const Search &search, QueryChoice run, double limit);

    // Offers the pool the candidates of a part of that run, leaving out the incomplete lists.
    void pool(const Search &search, QueryChoice run, QueryChoice part, const NeighbourPool &pool);

    const Plan &plan() const {
        return plan_;
    }

  private:
    Sweep copy_queries(const Search &search, QueryChoice run);
    void find_limits(const Search &search, Sweep sweep, float *minima);
    std::vector<uint32_t> list_candidates(const Search &search, Sweep sweep);

    Plan plan_;
    TensorCores cores_;
    Ranking ranking_;
    gk_rows host_reference_;
    CopyOrder order_;
    bool copied_ = false;
    double *centre_;
    Frame frame_ = {};
    Frame query_frame_ = {};
    ScreenCopy reference_;
    ScreenCopy queries_;
    float *ceilings_; // the sample's biases that make a score an upper bound
    float *limits_;
    WithinLimit candidates_;
};

} // namespace gk
