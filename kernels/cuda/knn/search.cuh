// What the parts of a neighbour search share: the job, and the places where found rows are put.
#pragma once

#include "kernels/cuda/screen/direct.cuh"
#include "kernels/knn.h"

#include <numeric>
#include <type_traits>

namespace gk {

// Everything is on the card.
struct Search {
    gk_gpu *gpu;
    gk_rows reference;
    gk_measure measure;
    size_t k;
    gk_rows queries;       // plain float64
    gk_neighbour *results; // [query][k]
};

// Some of a batch's queries: those listed, or a run from `first` when the list is null.
struct QueryChoice {
    const uint32_t *list;
    size_t first;
    size_t count;

    __device__ size_t query(size_t position) const {
        return list ? list[position] : first + position;
    }
};

// Calls `body` with the measure as a compile-time constant.
template <typename Body>
void with_measure(gk_measure measure, Body body) {
    if (measure == GK_SQUARED) {
        body(std::integral_constant<gk_measure, GK_SQUARED>());
    } else if (measure == GK_NEGATED_DOT) {
        body(std::integral_constant<gk_measure, GK_NEGATED_DOT>());
    } else {
        body(std::integral_constant<gk_measure, GK_MANHATTAN>());
    }
}

// Visiting i * step % count makes every prefix an even sample, however the rows were sorted.
inline size_t scattering_step(size_t count) {
    constexpr double kGoldenSection = 0.6180339887498949;
    size_t step = std::max<size_t>(size_t(kGoldenSection * double(count)), 1);
    while (std::gcd(step, count) != 1) {
        step++;
    }
    return step;
}

// What a kernel that measures pairs hands to its sink.
struct FoundPair {
    size_t position; // of the query, among those chosen
    size_t query;
    gk_neighbour found;
    uint32_t candidate = 0; // its place in the screen's list, if it came from one
};

// A list for each chosen query. A count above the capacity says that its list is incomplete.
struct NeighbourLists {
    gk_neighbour *entries; // [position][capacity]
    uint32_t *counts;
    uint32_t capacity;

    __device__ gk_neighbour *list(size_t position) const {
        return entries + position * capacity;
    }
};

// Sorts each complete list, cuts it to k, and copies those to the query's results. If `spoiled` is
// given and set, it takes back what was added to the lists since they were last cut instead.
void keep_nearest(const Search &search, QueryChoice queries, NeighbourLists lists,
                  const uint32_t *spoiled, bool then_empty = false);

// The rows within a limit of any of the queries, in no order. The count goes on past the capacity.
struct NeighbourPool {
    static constexpr int kQueryShift = 48; // an entry's `row` holds its query above this bit

    double limit;
    gk_neighbour *entries;
    unsigned long long *count;
    size_t capacity;
    size_t first_row; // earlier ones are left out, and the rest are numbered from it

    __device__ void operator()(const FoundPair &pair) const {
        if (pair.found.distance <= limit && pair.found.row >= first_row) {
            size_t place = atomicAdd(count, 1);
            if (place < capacity) {
                entries[place] = {pair.found.distance,
                                  (pair.found.row - first_row) | pair.query << kQueryShift};
            }
        }
    }
};

} // namespace gk
