// Search by float64 alone: for a few queries, for Manhattan distance, and for queries whose
// neighbours the screen cannot tell apart.
#pragma once

#include "kernels/cuda/knn/search.cuh"

namespace gk {

// The reference is scanned in units of this many rows.
constexpr size_t kScanUnit = DirectTile::kLeft;

// The capacity that nearest_directly needs of each list.
size_t direct_list_capacity(size_t k, size_t reference_rows, size_t most_queries);

// Fills the queries' results, and waits for that. The lists' counts and `spoiled`, which is on the
// card, must be zero, and are left so. Returns the pairs that it measured.
double nearest_directly(const Search &search, QueryChoice queries, NeighbourLists lists,
                        uint32_t *spoiled);

// Offers the pool every pair of a query and a row of these units.
void pool_directly(const Search &search, QueryChoice queries, size_t first_unit, size_t units,
                   const NeighbourPool &pool);

} // namespace gk
