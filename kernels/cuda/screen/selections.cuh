// What a thread does with its share of each tile of scores. Both tensor-core kernels leave their
// products in the same registers, so they share this code.
#pragma once

#include "kernels/cuda/screen/screen.cuh"

namespace gk {

constexpr int kThreadRows = 4;
constexpr int kThreadColumns = kTileColumns / 4;

// Two 16 x 128 accumulators of a warp, in the fragment layout of mma and wgmma.
template <typename Sum>
using ProductsOf = Sum[2][2 * kThreadColumns];
using Products = ProductsOf<float>;

__device__ inline unsigned quad_lane() {
    return threadIdx.x % 4;
}

struct Biases {
    float value[kThreadColumns];

    __device__ Biases(const float *bias, unsigned tile) {
        auto *fours = reinterpret_cast<const float4 *>(bias + size_t(tile) * kTileColumns);
#pragma unroll
        for (int i = 0; i < kThreadColumns / 4; i++) {
            float4 four = __ldg(fours + 4 * i + quad_lane());
            value[4 * i] = four.x;
            value[4 * i + 1] = four.y;
            value[4 * i + 2] = four.z;
            value[4 * i + 3] = four.w;
        }
    }
};

// What differs between the scores of float16 and of int8 sweeps.
template <typename Sum>
struct Arithmetic;

template <>
struct Arithmetic<float> {
    static constexpr float kAboveAll = INFINITY;
    static constexpr float kBelowAll = -INFINITY;

    __device__ static float of_bias(float bias) {
        return bias;
    }

    __device__ static float of_limit(float limit) {
        return limit;
    }

    __device__ static float rounded_up(float score) {
        return score;
    }

    __device__ static float add_up(float a, float b) {
        return __fadd_ru(a, b);
    }

    __device__ static unsigned sign_on_top(float value) {
        return __float_as_uint(value);
    }
};

template <>
struct Arithmetic<int> {
    static constexpr int kAboveAll = 2 * kLargestInt8Bias;
    static constexpr int kBelowAll = -2 * kLargestInt8Bias;

    __device__ static int of_bias(float bias) {
        return __float_as_int(bias);
    }

    __device__ static int of_limit(float limit) {
        return max(min(__float2int_ru(limit), kLargestInt8Bias / 2), -kLargestInt8Bias / 2);
    }

    __device__ static float rounded_up(int score) {
        return __int2float_ru(score);
    }

    __device__ static int add_up(int a, int b) {
        return a + b;
    }

    __device__ static unsigned sign_on_top(int value) {
        return unsigned(value);
    }
};

template <typename Sum>
struct ScoresOf {
    const ProductsOf<Sum> &products;
    const Biases &biases;

    __device__ Sum product(int row, int element) const {
        return products[row / 2][element / 2 * 4 + row % 2 * 2 + element % 2];
    }

    __device__ Sum operator()(int row, int element) const {
        return Arithmetic<Sum>::of_bias(biases.value[element]) - product(row, element);
    }
};

using Scores = ScoresOf<float>;

// The rows and column tiles that one block sweeps.
struct Work {
    unsigned first_row;
    unsigned split;
    unsigned first_tile;
    unsigned end_tile;

    // Blocks that run together share rows, which stay in the cache while the columns pass.
    __device__ Work(const Sweep &sweep, size_t index, unsigned block_rows) {
        size_t tiles = sweep.batch_rows ? sweep.batch_tiles - sweep.unused_tiles
                                        : ceil_div(sweep.columns.count, kTileColumns);
        first_row = unsigned(index / sweep.splits) * block_rows;
        split = unsigned(index % sweep.splits);
        unsigned skipped = sweep.batch_rows ? first_row / sweep.batch_rows * sweep.batch_tiles : 0;
        first_tile = skipped + unsigned(split * tiles / sweep.splits);
        end_tile = skipped + unsigned((split + 1) * tiles / sweep.splits);
    }
};

// The four rows whose scores a thread holds.
struct ThreadRows {
    unsigned first; // of the warp's first accumulator
    unsigned gap;   // to its second

    __device__ size_t operator[](int row) const {
        return first + row / 2 * gap + row % 2 * 8 + threadIdx.x % kWarp / 4;
    }
};

template <typename Selection>
struct Selector;

// `misses` has a bit for each element of a row.
__device__ inline bool warp_has_hits(const unsigned (&misses)[kThreadRows]) {
    return __any_sync(kWholeWarp, ~(misses[0] & misses[1] & misses[2] & misses[3]));
}

// Comparisons, not multiplications, bound a sweep of narrow rows, so this takes few of them. Lay a
// thread's columns out in strips of 8 and keep only the minimum of each strip and of each place in
// a strip. The lowest score is where the lowest strip and place cross, and any other score is off
// that strip or off that place.
template <typename Sum>
struct LowestTwoSelector {
    static constexpr int kPlaces = 8;
    static constexpr int kStrips = kThreadColumns / kPlaces;

    TwoLowest strips[kThreadRows];
    Sum places[kThreadRows][kPlaces];

    __device__ LowestTwoSelector(const LowestTwo &, const Sweep &, ThreadRows) {
#pragma unroll
        for (int i = 0; i < kThreadRows * kPlaces; i++) {
            places[i / kPlaces][i % kPlaces] = Arithmetic<Sum>::kAboveAll;
        }
    }

    __device__ void add(const LowestTwo &, ThreadRows, unsigned tile, ScoresOf<Sum> scores) {
#pragma unroll
        for (int strip = 0; strip < kStrips; strip++) {
#pragma unroll
            for (int row = 0; row < kThreadRows; row++) {
                Sum lowest = 0;
#pragma unroll
                for (int place = 0; place < kPlaces; place++) {
                    Sum score = scores(row, strip * kPlaces + place);
                    places[row][place] = min(places[row][place], score);
                    lowest = place == 0 ? score : min(lowest, score);
                }
                strips[row].add(float(lowest), tile * kStrips + strip);
            }
        }
    }

    __device__ void finish(const LowestTwo &out, const Sweep &sweep, ThreadRows rows,
                           unsigned split) {
#pragma unroll
        for (int row = 0; row < kThreadRows; row++) {
            TwoLowest best;
#pragma unroll
            for (int place = 0; place < kPlaces; place++) {
                best.add(float(places[row][place]), place);
            }
            unsigned strip = strips[row].where;
            best.second = fminf(best.second, strips[row].second);
            best.where = strip / kStrips * kTileColumns +
                         column_of_element(quad_lane(), strip % kStrips * kPlaces + best.where);
#pragma unroll
            for (int half = 1; half < 4; half *= 2) {
                best.merge(best.swapped(half));
            }
            if (quad_lane() == 0 && rows[row] < sweep.rows.count) {
                out.results[split * sweep.rows.count + rows[row]] = best;
            }
        }
    }
};

// Reserving places in a list stalls a warp for longer than a tile's products take. So each thread
// holds its hits back, and the whole warp writes them when one thread has no more room.
template <typename Sum>
struct WithinLimitSelector {
    using Math = Arithmetic<Sum>;
    static constexpr int kMostHeld = 4;

    // Of one row in one tile.
    struct Hits {
        unsigned elements; // a bit for each
        unsigned tile_row; // kThreadRows times the tile, and which of the thread's rows
    };

    Sum limits[kThreadRows];
    Hits held[kMostHeld] = {}; // the latest first

    __device__ WithinLimitSelector(const WithinLimit &out, const Sweep &sweep, ThreadRows rows) {
#pragma unroll
        for (int row = 0; row < kThreadRows; row++) {
            limits[row] = rows[row] < sweep.rows.count ? Math::of_limit(out.limits[rows[row]])
                                                       : Math::kBelowAll;
        }
    }

    __device__ void add(const WithinLimit &out, ThreadRows rows, unsigned tile,
                        ScoresOf<Sum> scores) {
        unsigned misses[kThreadRows] = {};
#pragma unroll
        for (int element = kThreadColumns - 1; element >= 0; element--) {
#pragma unroll
            for (int row = 0; row < kThreadRows; row++) {
                unsigned sign_on_top = Math::sign_on_top(limits[row] - scores(row, element));
                misses[row] = __funnelshift_l(sign_on_top, misses[row], 1);
            }
        }
        while (warp_has_hits(misses)) {
            Hits next = {};
#pragma unroll
            for (int row = 0; row < kThreadRows; row++) {
                if (next.elements == 0) {
                    next = {~misses[row], kThreadRows * tile + row};
                    misses[row] = ~0U;
                }
            }
            if (__any_sync(kWholeWarp, next.elements && held[kMostHeld - 1].elements)) {
                write_held(out, rows);
            }
            if (next.elements) {
#pragma unroll
                for (int i = kMostHeld - 1; i > 0; i--) {
                    held[i] = held[i - 1];
                }
                held[0] = next;
            }
        }
    }

    __device__ void finish(const WithinLimit &out, const Sweep &, ThreadRows rows, unsigned) {
        write_held(out, rows);
    }

    __device__ void write_held(const WithinLimit &out, ThreadRows rows) {
        unsigned places[kMostHeld] = {};
#pragma unroll
        for (int i = 0; i < kMostHeld; i++) {
            if (held[i].elements) {
                places[i] = atomicAdd(&out.counts[rows[held[i].tile_row % kThreadRows]],
                                      __popc(held[i].elements));
            }
        }
#pragma unroll
        for (int i = 0; i < kMostHeld; i++) {
            Hits &hits = held[i];
            unsigned own = hits.tile_row % kThreadRows;
#pragma unroll 1
            for (; hits.elements && places[i] < out.capacity; hits.elements &= hits.elements - 1) {
                out.columns[rows[own] * out.capacity + places[i]++] =
                    hits.tile_row / kThreadRows * kTileColumns +
                    column_of_element(quad_lane(), __ffs(hits.elements) - 1);
            }
            // The count of a list that has overflowed already tells, so stop looking.
#pragma unroll
            for (int row = 0; row < kThreadRows; row++) {
                limits[row] = hits.elements && own == row ? Math::kBelowAll : limits[row];
            }
            hits.elements = 0;
        }
    }
};

template <typename Sum>
struct GroupMinimaSelector {
    using Math = Arithmetic<Sum>;
    static constexpr int kThreadGroups = GroupMinima::kGroups / 4;

    Sum minima[kThreadRows][kThreadGroups];

    __device__ GroupMinimaSelector(const GroupMinima &, const Sweep &, ThreadRows) {
#pragma unroll
        for (int i = 0; i < kThreadRows * kThreadGroups; i++) {
            minima[i / kThreadGroups][i % kThreadGroups] = Math::kAboveAll;
        }
    }

    __device__ void add(const GroupMinima &, ThreadRows, unsigned, ScoresOf<Sum> scores) {
#pragma unroll
        for (int element = 0; element < kThreadColumns; element++) {
#pragma unroll
            for (int row = 0; row < kThreadRows; row++) {
                Sum &minimum = minima[row][element % kThreadGroups];
                minimum = min(minimum, scores(row, element));
            }
        }
    }

    __device__ void finish(const GroupMinima &out, const Sweep &sweep, ThreadRows rows,
                           unsigned split) {
#pragma unroll
        for (int row = 0; row < kThreadRows; row++) {
            if (rows[row] < sweep.rows.count) {
                float *groups =
                    out.minima + (rows[row] * sweep.splits + split) * GroupMinima::kGroups;
                auto *mine = reinterpret_cast<float4 *>(groups + quad_lane() * kThreadGroups);
                auto at = [&](int group) {
                    return Math::rounded_up(minima[row][group]);
                };
                mine[0] = {at(0), at(1), at(2), at(3)};
                mine[1] = {at(4), at(5), at(6), at(7)};
            }
        }
    }
};

// One counter serves the whole card, so a warp takes a chunk of entries from it at a time.
template <typename Sum>
struct PairsWithinSelector {
    using Math = Arithmetic<Sum>;

    Sum limits[kThreadRows];
    Sum negated_floors[kThreadRows];
    size_t next = 0;
    unsigned room = 0; // in the warp's chunk

    __device__ PairsWithinSelector(const PairsWithin &out, const Sweep &sweep, ThreadRows rows) {
#pragma unroll
        for (int row = 0; row < kThreadRows; row++) {
            limits[row] = negated_floors[row] = Math::kBelowAll;
            if (rows[row] < sweep.rows.count) {
                double reach = out.row_reaches[rows[row]];
                limits[row] = Math::of_limit(limit_within(reach, sweep.rows, rows[row]));
                negated_floors[row] = Math::of_limit(-sweep.rows.floor_of(rows[row]));
            }
        }
    }

    __device__ void add(const PairsWithin &out, ThreadRows rows, unsigned tile,
                        ScoresOf<Sum> scores) {
        Biases reaches(out.column_reaches, tile);
        unsigned misses[kThreadRows] = {};
#pragma unroll
        for (int element = kThreadColumns - 1; element >= 0; element--) {
#pragma unroll
            for (int row = 0; row < kThreadRows; row++) {
                Sum reach = Math::of_bias(reaches.value[element]);
                Sum limit = max(Math::add_up(reach, negated_floors[row]), limits[row]);
                misses[row] = __funnelshift_l(Math::sign_on_top(limit - scores(row, element)),
                                              misses[row], 1);
            }
        }
        if (warp_has_hits(misses)) {
#pragma unroll
            for (int row = 0; row < kThreadRows; row++) {
                write(out, {uint32_t(rows[row]), 4 * tile + quad_lane(), ~misses[row]});
            }
        }
    }

    __device__ void finish(const PairsWithin &, const Sweep &, ThreadRows, unsigned) {}

    __device__ void write(const PairsWithin &out, PairsWithin::Entry entry) {
        unsigned lanes = __ballot_sync(kWholeWarp, entry.elements != 0);
        unsigned lane = threadIdx.x % kWarp;
        if (unsigned(__popc(lanes)) > room) {
            next = lane == 0 ? atomicAdd(out.count, 1ULL * PairsWithin::kChunk) : 0;
            next = __shfl_sync(kWholeWarp, next, 0);
            room = PairsWithin::kChunk;
        }
        if (entry.elements != 0 && next < out.capacity) {
            out.entries[next + __popc(lanes & ((1U << lane) - 1))] = entry;
        }
        next += __popc(lanes);
        room -= __popc(lanes);
    }
};

#define GK_SELECT_IN_BOTH_FORMATS(Selection)                                                       \
    template <>                                                                                    \
    struct Selector<Selection> : Selection##Selector<float> {                                      \
        using Selection##Selector<float>::Selection##Selector;                                     \
    };                                                                                             \
    template <>                                                                                    \
    struct Selector<InInt8<Selection>> : Selection##Selector<int> {                                \
        using Selection##Selector<int>::Selection##Selector;                                       \
    }

GK_SELECT_IN_BOTH_FORMATS(LowestTwo);
GK_SELECT_IN_BOTH_FORMATS(WithinLimit);
GK_SELECT_IN_BOTH_FORMATS(GroupMinima);
GK_SELECT_IN_BOTH_FORMATS(PairsWithin);

// A thread's even elements are of one class and its odd ones of another. The low bits of a score
// say which of a tile's 16 it is, so the lowest takes one multiplication and one comparison each.
template <>
struct Selector<LowestOfClasses> {
    static constexpr int kPlaces = LowestOfClasses::kPlaces;

    int lowest[kThreadRows][2];
    unsigned tiles[kThreadRows][2] = {};

    __device__ Selector(const LowestOfClasses &, const Sweep &, ThreadRows) {
#pragma unroll
        for (int i = 0; i < kThreadRows * 2; i++) {
            lowest[i / 2][i % 2] = INT32_MAX;
        }
    }

    __device__ void add(const LowestOfClasses &, ThreadRows, unsigned tile, ScoresOf<int> scores) {
#pragma unroll
        for (int i = 0; i < kThreadRows * 2; i++) {
            int row = i / 2;
            int least = INT32_MAX;
#pragma unroll
            for (int element = i % 2; element < kThreadColumns; element += 2) {
                int bias = __float_as_int(scores.biases.value[element]);
                least = min(least, bias - kPlaces * scores.product(row, element));
            }
            if ((least | (kPlaces - 1)) < lowest[row][i % 2]) {
                lowest[row][i % 2] = least;
                tiles[row][i % 2] = tile;
            }
        }
    }

    __device__ void finish(const LowestOfClasses &out, const Sweep &sweep, ThreadRows rows,
                           unsigned) {
#pragma unroll
        for (int i = 0; i < kThreadRows * 2; i++) {
            int least = lowest[i / 2][i % 2];
            unsigned place = least & (kPlaces - 1);
            if (rows[i / 2] < sweep.rows.count && least != INT32_MAX) {
                out.offer(rows[i / 2], (least - int(place)) / kPlaces,
                          tiles[i / 2][i % 2] * kTileColumns +
                              column_of_element(quad_lane(), 2 * place + i % 2));
            }
        }
    }
};

} // namespace gk
