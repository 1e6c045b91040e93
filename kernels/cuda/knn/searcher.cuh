// One reference on the card, and the room to search it batch after batch.
#pragma once

#include "kernels/cuda/knn/joiner.cuh"
#include "kernels/cuda/knn/search_direct.cuh"
#include "kernels/cuda/knn/search_screen.cuh"

namespace gk {

// Up to here a direct pass over the reference is quicker than making a copy of it and sweeping.
constexpr size_t kMostUnscreenedQueries = DirectTile::kRight;

// The methods are the operations of kernels/knn.h.
class Searcher {
  public:
    // It searches directly when `cores` is empty.
    Searcher(const gk_knn_problem &problem, std::optional<TensorCores> cores);

    bool has_its_memory() const {
        return !arena_.exhausted();
    }

    gk_gpu *gpu() const {
        return search_.gpu;
    }

    double exact_pairs() const {
        return exact_pairs_;
    }

    void load(const gk_rows &queries);
    void load_own(const size_t *rows, size_t count);
    void nearest();
    void fetch(gk_neighbour *neighbours);
    void within(double limit, gk_neighbour_sink *sink, void *context);

    void start_at(size_t first_row) {
        first_row_ = first_row;
    }

    bool prepare_join(const gk_join_plan &plan);

    // Only after that has succeeded.
    template <typename Result>
    void join(const gk_self_join &join, const Result &result) {
        exact_pairs_ += joiner_->join(join, result);
    }

  private:
    // The queries of a run that the screen left to the direct search, and their copy on the card.
    struct Crowded {
        std::vector<uint32_t> queries;
        const uint32_t *list;

        QueryChoice among(QueryChoice part) const;
    };

    bool begin_batch();
    Crowded set_aside_crowded(QueryChoice run, const std::vector<uint32_t> &counts);
    Crowded screen_again(const Crowded &crowded);
    void nearest_without_screen(QueryChoice queries);
    size_t pool_part(QueryChoice run, QueryChoice part, const Crowded *crowded, double limit);
    void deliver(QueryChoice part, gk_neighbour_sink *sink, void *context);

    Arena arena_;
    Search search_;
    std::optional<ReferenceScreen> screen_;
    std::optional<Joiner> joiner_;
    size_t first_row_ = 0;

    gk_rows host_reference_;
    gk_rows host_queries_ = {}; // or rows that include them
    size_t *own_rows_;
    double *stored_queries_; // as the host has them, in either type
    double *query_shift_;
    double *query_scale_;
    double *query_norms_;
    double *query_values_;

    gk_neighbour *room_; // lists, group minima or the pool, whichever is in use
    size_t list_capacity_;
    size_t most_lists_;
    size_t pool_capacity_;
    uint32_t *list_counts_;
    uint32_t *crowded_;
    uint32_t *spoiled_;
    unsigned long long *pool_count_;

    std::vector<gk_neighbour> pooled_;
    std::vector<gk_neighbour> by_query_;
    size_t part_queries_; // how many queries the pool seems able to serve at once
    double exact_pairs_ = 0;
};

} // namespace gk
