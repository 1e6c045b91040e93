#include "kernels/cuda/knn/kth_bound.cuh"

#include "kernels/cuda/runtime/ordered_sum.cuh"

namespace gk {
namespace {

__device__ float ceiling_of(const ScreenCopy &copy, size_t vector) {
    float ceiling = __fmaf_ru(2, copy.slack[vector], copy.floor_of(vector));
    return copy.is_int8 ? ceilf(ceiling) : ceiling;
}

__global__ void __launch_bounds__(kThreads) write_ceilings(ScreenCopy copy, float *ceilings) {
    size_t column = thread_index();
    if (column < round_up(copy.count, kTileColumns)) {
        ceilings[bias_slot(column)] =
            copy.to_bias(column < copy.count ? ceiling_of(copy, column) : kNeverNearest);
    }
}

// Integers in the same order as the floats.
__device__ uint32_t key_of(float value) {
    uint32_t bits = __float_as_uint(value);
    return bits >> 31 ? ~bits : bits | 1U << 31;
}

__device__ float value_of(uint32_t key) {
    return __uint_as_float(key >> 31 ? key ^ 1U << 31 : ~key);
}

// The scores are upper bounds for different rows, so the k-th lowest is one for the k-th nearest.
// A warp finds its leading bits one by one, and rounds up over those that the slack would swamp.
__device__ float limit_from(const float *scores, uint32_t count, uint32_t k, float slack) {
    constexpr uint32_t kIgnoredBits = 0xff;
    uint32_t key = 0;
    for (uint32_t bit = 1U << 31; bit > kIgnoredBits; bit /= 2) {
        uint32_t below = 0;
#pragma unroll 4
        for (uint32_t at = threadIdx.x % kWarp; at < count; at += kWarp) {
            below += key_of(scores[at]) < (key | bit);
        }
        key |= sum_over_lanes(below) < k ? bit : 0;
    }
    return fminf(__fmaf_ru(2, slack, value_of(key | kIgnoredBits)), kWidestLimit);
}

__device__ size_t warp_index() {
    return thread_index() / kWarp;
}

unsigned grid_for_warps(size_t warps) {
    return grid_of(warps * kWarp);
}

__global__ void __launch_bounds__(kThreads)
    limit_by_minima(ScreenCopy queries, const float *minima, uint32_t groups, uint32_t k,
                    float *limits) {
    size_t query = warp_index();
    if (query < queries.count) {
        float limit = limit_from(minima + query * groups, groups, k, queries.slack[query]);
        if (threadIdx.x % kWarp == 0) {
            limits[query] = limit;
        }
    }
}

// A block takes a query, and eight threads each of its candidates. Its part of `bounds` gets their
// lower bounds and then, a capacity later, their upper ones.
__global__ void __launch_bounds__(kThreads)
    score_again(ScreenCopy queries, ScreenCopy reference, WithinLimit candidates, float *bounds) {
    constexpr int kLanes = 8;
    constexpr int kAtOnce = 4; // candidates, so that their loads are in flight together
    constexpr int kStride = kThreads / kLanes;
    size_t query = blockIdx.x;
    uint32_t count = candidates.counts[query];
    const uint32_t *columns = candidates.columns + query * candidates.capacity;
    auto *own = reinterpret_cast<const int4 *>(queries.values + query * queries.pitch);
    bounds += 2 * query * candidates.capacity;
    for (uint32_t first = 0; count <= candidates.capacity && first < count;
         first += kAtOnce * kStride) {
        size_t listed[kAtOnce];
        int sums[kAtOnce] = {};
        auto place_of = [&](int i) {
            return first + i * kStride + threadIdx.x / kLanes;
        };
#pragma unroll
        for (int i = 0; i < kAtOnce; i++) {
            listed[i] = columns[min(place_of(i), count - 1)];
        }
        for (size_t piece = threadIdx.x % kLanes; piece < queries.pitch / 8; piece += kLanes) {
            int4 a = __ldg(own + piece);
#pragma unroll
            for (int i = 0; i < kAtOnce; i++) {
                auto *other =
                    reinterpret_cast<const int4 *>(reference.values + listed[i] * reference.pitch);
                int4 b = __ldg(other + piece);
                sums[i] =
                    __dp4a(a.x, b.x, __dp4a(a.y, b.y, __dp4a(a.z, b.z, __dp4a(a.w, b.w, sums[i]))));
            }
        }
        int product = 0;
        size_t column = 0;
#pragma unroll
        for (int i = 0; i < kAtOnce; i++) {
            int sum = sum_over_lanes<kLanes>(sums[i]);
            product = threadIdx.x % kLanes == i ? sum : product;
            column = threadIdx.x % kLanes == i ? listed[i] : column;
        }
        if (uint32_t place = place_of(threadIdx.x % kLanes);
            threadIdx.x % kLanes < kAtOnce && place < count) {
            bounds[place] = __fsub_rd(reference.floor_of(column), __int2float_ru(product));
            bounds[candidates.capacity + place] =
                __fsub_ru(ceiling_of(reference, column), __int2float_rd(product));
        }
    }
}

__global__ void __launch_bounds__(kThreads)
    keep_possible(ScreenCopy queries, uint32_t k, WithinLimit candidates, const float *bounds) {
    size_t query = warp_index();
    uint32_t count = query < queries.count ? candidates.counts[query] : 0;
    if (count <= k || count > candidates.capacity) {
        return;
    }
    bounds += 2 * query * candidates.capacity;
    uint32_t *columns = candidates.columns + query * candidates.capacity;
    float limit = limit_from(bounds + candidates.capacity, count, k, queries.slack[query]);
    unsigned lane = threadIdx.x % kWarp;
    uint32_t kept = 0;
    for (uint32_t first = 0; first < count; first += kWarp) {
        bool keeps = first + lane < count && bounds[first + lane] <= limit;
        uint32_t column = keeps ? columns[first + lane] : 0;
        unsigned keepers = __ballot_sync(kWholeWarp, keeps);
        __syncwarp();
        if (keeps) {
            columns[kept + __popc(keepers & ((1U << lane) - 1))] = column;
        }
        kept += __popc(keepers);
    }
    if (lane == 0) {
        candidates.counts[query] = kept;
    }
}

} // namespace

unsigned most_splits(const gk_gpu *gpu, size_t queries) {
    return unsigned(
        std::max<size_t>(48, 2 * multiprocessors(gpu) / ceil_div(queries, kSweepBlockRows)));
}

void Sample::raise_floors() const {
    size_t columns = round_up(copy.count, kTileColumns);
    launch(write_ceilings, grid_of(columns), kThreads, copy, ceilings);
}

void bound_by_sample(const gk_gpu *gpu, TensorCores cores, const ScreenCopy &queries,
                     const Sample &sample, size_t k, float *room, size_t room_each, float *limits) {
    auto most = unsigned(
        std::min<size_t>(std::max(most_splits(gpu, queries.count), 2 * sample.fewest_splits),
                         room_each / GroupMinima::kGroups));
    Sweep sweep = {queries, sample.copy, sample.ceilings,
                   choose_splits(gpu, queries.count, sample.copy.count, sample.copy.pitch,
                                 sample.fewest_splits, most)};
    run_screen(gpu, cores, sweep, GroupMinima{room});
    launch(limit_by_minima, grid_for_warps(queries.count), kThreads, queries, room,
           sweep.splits * GroupMinima::kGroups, uint32_t(k), limits);
}

void prune_candidates(const ScreenCopy &queries, const ScreenCopy &reference, size_t k,
                      const WithinLimit &candidates, float *room) {
    launch(score_again, unsigned(queries.count), kThreads, queries, reference, candidates, room);
    launch(keep_possible, grid_for_warps(queries.count), kThreads, queries, uint32_t(k), candidates,
           room);
}

} // namespace gk
