// Picks the k nearest of each list by sorting it.
#include "kernels/cuda/search.cuh"

namespace gk {
namespace {

constexpr int kMostThreads = 1024;
constexpr uint32_t kSharedEntries = 2048;

// A bitonic network in the form where every comparison puts the nearer entry first, so that the
// missing entries of a length that is no power of two need not exist.
__device__ void sort_by_block(gk_neighbour *entries, uint32_t count) {
    for (uint32_t half = 1; half < count; half *= 2) {
        for (uint32_t gap = half; gap > 0; gap /= 2) {
            for (uint32_t pair = threadIdx.x;; pair += blockDim.x) {
                uint32_t low = 2 * pair - (pair & (gap - 1));
                if (low >= count) {
                    break;
                }
                uint32_t high = gap == half ? low ^ (2 * gap - 1) : low + gap;
                if (high < count) {
                    gk_neighbour first = entries[low];
                    gk_neighbour second = entries[high];
                    if (gk_is_nearer(second, first)) {
                        entries[low] = second;
                        entries[high] = first;
                    }
                }
            }
            __syncthreads();
        }
    }
}

__global__ void __launch_bounds__(kMostThreads)
    sort_lists(QueryChoice queries, NeighbourLists lists, uint32_t k, const uint32_t *spoiled,
               gk_neighbour *results) {
    __shared__ gk_neighbour shared[kSharedEntries];
    uint32_t count = lists.counts[blockIdx.x];
    __syncthreads();
    bool taken_back = spoiled && *spoiled;
    if (threadIdx.x == 0 && (taken_back || count <= lists.capacity)) {
        lists.counts[blockIdx.x] = k;
    }
    if (taken_back || count > lists.capacity) {
        return;
    }
    gk_neighbour *list = lists.list(blockIdx.x);
    if (count <= kSharedEntries) {
        for (uint32_t i = threadIdx.x; i < count; i += blockDim.x) {
            shared[i] = list[i];
        }
        __syncthreads();
        sort_by_block(shared, count);
        for (uint32_t i = threadIdx.x; i < k; i += blockDim.x) {
            list[i] = shared[i];
        }
    } else {
        sort_by_block(list, count);
    }
    for (uint32_t i = threadIdx.x; i < k; i += blockDim.x) {
        results[queries.query(blockIdx.x) * k + i] = list[i];
    }
}

} // namespace

void keep_nearest(const Search &search, QueryChoice queries, NeighbourLists lists,
                  const uint32_t *spoiled) {
    bool fills_the_card = queries.count > size_t(2) * multiprocessors(search.gpu);
    launch(sort_lists, unsigned(queries.count), fills_the_card ? 256 : kMostThreads, queries, lists,
           uint32_t(search.k), spoiled, search.results);
}

} // namespace gk
