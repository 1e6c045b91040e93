// Where a self-join on the card puts the pairs that it measures: in lists, or in a forest.
#pragma once

#include "kernels/cuda/knn/search.cuh"
#include "kernels/cuda/screen/screen.cuh"
#include "kernels/self_join.h"

namespace gk {

// Consecutive queries of the loaded batch.
struct JoinRun {
    const size_t *numbers; // in the table, on the card; null if none is in the reference
    size_t first;
    size_t count;
    size_t first_row; // of the reference, in the table
    size_t rows;
    size_t band;

    // A query that is a row of the reference shares that row's slot.
    __device__ size_t slot_of(size_t position) const {
        bool is_own = numbers && numbers[position] - first_row < rows;
        return is_own ? numbers[position] - first_row : rows + position;
    }
};

// What one sweep found. Measuring the pairs leaves the entries unused again.
struct JoinPairs {
    Search search;
    JoinRun run;
    PairsWithin::Entry *entries;
    size_t count;
    size_t first_column;
    unsigned long long *measured;
};

// Returns how many pairs the entries hold, without measuring them. `counter` is scratch.
size_t count_and_clear(gk_gpu *gpu, PairsWithin::Entry *entries, size_t count,
                       unsigned long long *counter);

// The k nearest so far for each slot.
struct JoinLists {
    static constexpr size_t kLongest = 64; // a team holds a list in its registers

    uint32_t k;
    gk_neighbour *items; // as in gk_shared_lists
    uint32_t *locks;
    double *reaches; // each falls to its list's k-th distance
    gk_neighbour *staged;

    JoinLists() = default;
    JoinLists(Arena &arena, size_t slots, size_t most_queries, size_t k, double *reaches);

    void add(const JoinPairs &pairs) const;

    // Offers the run's lists to the host's, and empties the slots that are no row's own.
    void hand_over(gk_gpu *gpu, const JoinRun &run, const size_t *numbers,
                   const gk_shared_lists &lists) const;
};

// A copy of the links that the host knows, so that pairs in one set are not measured, and only the
// links that merge two sets cross the bus.
struct JoinForest {
    struct Link {
        uint32_t query; // in the batch
        uint32_t row;
    };

    uint32_t *parents;
    Link *links;
    unsigned long long *count;
    size_t capacity;

    JoinForest() = default;
    JoinForest(Arena &arena, size_t slots, size_t entries);

    void link(const JoinPairs &pairs, const gk_self_join &join, const gk_forest &forest) const;

    // Gives each of these slots a set of its own. No earlier slot may have one as its parent.
    void separate(size_t first, size_t slots) const;
};

} // namespace gk
