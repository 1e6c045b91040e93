// Picks the k nearest of each list by sorting it.
#include "kernels/cuda/knn/search.cuh"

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

// Each of kGroups groups of threads finds the least distance among its entries. No entry beyond the
// k-th least of those can be among the k nearest, which leaves few to sort.
__device__ double bar_for(const gk_neighbour *list, uint32_t count, uint32_t k) {
    constexpr int kGroups = kWarp;
    __shared__ double minima[kGroups];
    __shared__ double bar;
    if (k > kGroups) {
        return INFINITY;
    }
    unsigned group_threads = blockDim.x / kGroups;
    double least = INFINITY;
    for (uint32_t i = threadIdx.x % group_threads * kGroups + threadIdx.x / group_threads;
         i < count; i += blockDim.x) {
        least = fmin(least, list[i].distance);
    }
    for (unsigned half = group_threads / 2; half > 0; half /= 2) {
        least = fmin(least, __shfl_xor_sync(kWholeWarp, least, half));
    }
    if (threadIdx.x % group_threads == 0) {
        minima[threadIdx.x / group_threads] = least;
    }
    __syncthreads();
    if (threadIdx.x < kGroups) {
        double mine = minima[threadIdx.x];
        uint32_t rank = 0;
        for (unsigned group = 0; group < kGroups; group++) {
            rank += minima[group] < mine || (minima[group] == mine && group < threadIdx.x);
        }
        if (rank == k - 1) {
            bar = mine;
        }
    }
    __syncthreads();
    return bar;
}

__global__ void __launch_bounds__(kMostThreads)
    sort_lists(QueryChoice queries, NeighbourLists lists, uint32_t k, const uint32_t *spoiled,
               bool then_empty, gk_neighbour *results) {
    __shared__ gk_neighbour shortlist[kSharedEntries];
    __shared__ uint32_t shortlisted;
    uint32_t count = lists.counts[blockIdx.x];
    bool taken_back = spoiled && *spoiled;
    if (threadIdx.x == 0) {
        shortlisted = 0;
    }
    __syncthreads();
    if (threadIdx.x == 0 && (taken_back || count <= lists.capacity)) {
        lists.counts[blockIdx.x] = then_empty && !taken_back ? 0 : k;
    }
    if (taken_back || count > lists.capacity) {
        return;
    }
    gk_neighbour *list = lists.list(blockIdx.x);
    double bar = bar_for(list, count, k);
    for (uint32_t i = threadIdx.x; i < count; i += blockDim.x) {
        if (list[i].distance <= bar) {
            uint32_t place = atomicAdd(&shortlisted, 1);
            if (place < kSharedEntries) {
                shortlist[place] = list[i];
            }
        }
    }
    __syncthreads();
    if (shortlisted <= kSharedEntries) {
        sort_by_block(shortlist, shortlisted);
        for (uint32_t i = threadIdx.x; i < k; i += blockDim.x) {
            list[i] = shortlist[i];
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
                  const uint32_t *spoiled, bool then_empty) {
    bool long_sorts = search.k > kWarp && queries.count <= size_t(2) * multiprocessors(search.gpu);
    launch(sort_lists, unsigned(queries.count), long_sorts ? kMostThreads : 256, queries, lists,
           uint32_t(search.k), spoiled, then_empty, search.results);
}

} // namespace gk
