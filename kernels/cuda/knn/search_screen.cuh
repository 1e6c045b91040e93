// Search through the tensor-core screen: a limit for each query, one sweep that lists the rows
// within it, and float64 for those alone.
#pragma once

#include "kernels/cuda/knn/kth_bound.cuh"
#include "kernels/cuda/knn/search_copies.cuh"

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

    // Fills the results of some queries, but for those whose count is above `capacity`. Their lists
    // must fit those of a whole run, and `room` must have an entry for each place in them.
    std::vector<uint32_t> nearest(const Search &search, QueryChoice queries, size_t capacity,
                                  gk_neighbour *room);

    // Lists the candidates of a run of queries for `pool`, and returns their counts.
    std::vector<uint32_t> list_within(const Search &search, QueryChoice run, double limit,
                                      size_t first_row);

    // Offers the pool the candidates of a part of that run, leaving out the incomplete lists.
    void pool(const Search &search, QueryChoice run, QueryChoice part, const NeighbourPool &pool);

    // Counts queries that it left to the direct search.
    void note_crowded(size_t queries);

    const Plan &plan() const {
        return plan_;
    }

    TensorCores cores() const {
        return cores_;
    }

    // A self-join borrows them.
    SearchCopies &copies() {
        return copies_;
    }

  private:
    void choose_format(const Search &search);
    std::vector<uint32_t> list_candidates(const Search &search, const ScreenCopy &queries,
                                          const WithinLimit &candidates, size_t first_column);

    Plan plan_;
    TensorCores cores_;
    SearchCopies copies_;
    CopyOrder order_;
    bool in_int8_;
    bool forces_int8_;
    double int8_gain_ = 0; // so far, in float16 sweeps of one query
    bool has_ceilings_ = false;
    Sample sample_;
    float *limits_;
    WithinLimit candidates_;
    size_t first_column_ = 0; // of the lists that await `pool`
};

} // namespace gk
