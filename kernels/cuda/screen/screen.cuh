// The tensor-core screen, in float16 or int8. docs/screen.md gives the proof that it is safe.
//
// A sweep multiplies a copy of some rows with a copy of some columns (centroids, or reference rows)
// and forms score = bias[column] - row . column for every pair, in registers. What it keeps of the
// scores is up to one of the selections below.
#pragma once

#include "kernels/cuda/screen/frame.cuh"
#include "kernels/cuda/screen/two_lowest.cuh"

#include <cuda_fp16.h>

namespace gk {

constexpr int kTileColumns = 128;
constexpr size_t kSweepBlockRows = 256; // the most that a block sweeps at once

// Beyond these the accumulation bound and the 32-bit tile coordinates stop holding.
constexpr size_t kScreenMostWidth = size_t(1) << 17;
constexpr size_t kScreenMostVectors = (size_t(1) << 31) - 1024;

// What summing a product in float32 may lose, as a share of |row| |column|. Tensor cores truncate,
// which can cost each term a unit in the last place; this is twice that, for cards yet to come.
__host__ __device__ constexpr double accumulation_error(size_t width) {
    return double(width + 32) * 0x1p-22;
}

// A thread holds columns 8j + 2q and 8j + 2q + 1 of a tile, where q is its place in its quad. They
// are its `element`s 2j and 2j + 1.
__host__ __device__ constexpr unsigned column_of_element(unsigned quad_lane, unsigned element) {
    return element / 2 * 8 + quad_lane * 2 + element % 2;
}

// Biases are stored so that a quad reads four elements for each of its threads from 64 bytes.
__host__ __device__ constexpr size_t bias_slot(size_t column) {
    return column / 16 * 16 + column % 8 / 2 * 4 + column % 16 / 8 * 2 + column % 2;
}

// Real int8 scores are within 2^27 of zero. A bias is clamped to this, which is also the padding's,
// and a limit to half of it. So a clamped floor passes every limit, and a clamped ceiling none.
constexpr int kLargestInt8Bias = 1 << 29;

// With h(v) = |v|^2 / 2 in the frame, or 0 when ranking by dot product, the true value of
// h(row) + h(column) - row . column lies between floor(row) + score and
// floor(row) + score + 2 slack(row) + 2 slack(column), where the score's bias is floor(column).
struct ScreenCopy {
    __half *values; // `pitch` to a vector, padded with zeros
    float *slack;
    float *floor; // in bias_slot order, padded to whole tiles; null if nothing needs it
    size_t count;
    size_t pitch;
    bool is_int8 = false; // then `values` holds two to an element, and biases are bits of integers

    // The bias that stands for a number, which must be whole in int8.
    __device__ float to_bias(float number) const {
        constexpr auto kLargest = float(kLargestInt8Bias);
        return is_int8 ? __int_as_float(int(fminf(fmaxf(number, -kLargest), kLargest))) : number;
    }

    __device__ float floor_of(size_t vector) const {
        float bias = floor[bias_slot(vector)];
        return is_int8 ? float(__float_as_int(bias)) : bias;
    }

    // The vectors from `first`, a multiple of kTileColumns.
    ScreenCopy slice(size_t first, size_t length) const {
        return {values + first * pitch, slack + first, floor + first, length, pitch, is_int8};
    }
};

ScreenCopy allocate_screen_copy(Arena &arena, size_t count, size_t width, bool with_floor);

// The same memory, for a copy in this frame.
ScreenCopy in_format_of(const Frame &frame, ScreenCopy copy, size_t width);

// Vector i of the copy is row (first + i * step) % rows.count, or else the one that is listed.
struct CopyOrder {
    size_t first = 0;
    size_t step = 1;
    const uint32_t *list = nullptr; // on the card

    __host__ __device__ size_t row(size_t vector, size_t rows) const {
        return list ? list[vector] : step == 1 ? first + vector : (first + vector * step) % rows;
    }
};

enum class Ranking { kDistance, kDotProduct };

void make_screen_copy(const gk_rows &rows, CopyOrder order, const Frame &frame, Ranking ranking,
                      const ScreenCopy &copy);

// Copies the values of the listed vectors, and nothing else, to the first `to.count` of `to`.
void gather_screen_values(const ScreenCopy &from, const uint32_t *list, const ScreenCopy &to);

// The columns are cut into `splits` ranges that different blocks sweep, to fill the card when rows
// are few and to keep the rows in flight within the cache when they are wide.
struct Sweep {
    ScreenCopy rows;
    ScreenCopy columns;
    const float *bias;
    unsigned splits; // at most the number of column tiles

    // Unless it is 0, each batch of this many rows, a multiple of 256, meets only its own tiles.
    unsigned batch_rows = 0;
    unsigned batch_tiles = 0;
    unsigned unused_tiles = 0; // at the end of each batch's

    // What rounding left of each operand, laid out like its values; both or neither. With them a
    // product is three terms: each remainder times the other's values, and then the two values.
    __half *row_remainders = nullptr;
    __half *column_remainders = nullptr;

    enum Term { kRowRemainders, kColumnRemainders, kValues, kTerms };

    __host__ __device__ int first_term() const {
        return row_remainders ? kRowRemainders : kValues;
    }
};

// Keeps each row's two lowest scores in each split, and the column of the lowest.
struct LowestTwo {
    TwoLowest *results; // [split][row]
};

// Lists the columns that score at most the row's limit. `counts` starts at zero, and a count above
// `capacity` says that the list is incomplete.
struct WithinLimit {
    const float *limits;
    uint32_t *counts;
    uint32_t *columns; // [row][capacity]
    uint32_t capacity;
};

// Above every real score and below the padding's.
constexpr float kWidestLimit = 1e37F;

// The limit that lets through every column whose true value, in the frame, is at most `placed`.
__device__ inline float limit_within(double placed, const ScreenCopy &rows, size_t row) {
    return fminf(__double2float_ru(__dsub_ru(placed, rows.floor_of(row))), kWidestLimit);
}

// Deals each split's columns into kGroups groups and keeps each group's lowest score.
struct GroupMinima {
    static constexpr int kGroups = 32;
    float *minima; // [row][split][group]
};

// For a self-join, which wants a pair if it is near enough for either of its vectors. A row's
// `reach` is the most that the true value may be, and a column's is that as a bias.
struct PairsWithin {
    // The columns that one thread found for a row in one tile.
    struct Entry {
        uint32_t row;
        uint32_t quad_tile; // four times the tile, and the thread's place in its quad
        uint32_t elements;  // a bit for each; none in an entry that is not used

        __device__ size_t column(unsigned element) const {
            return size_t(quad_tile / 4) * kTileColumns + column_of_element(quad_tile % 4, element);
        }
    };

    static constexpr unsigned kChunk = 64; // entries that a warp reserves at once

    const float *row_reaches;
    const float *column_reaches; // in bias_slot order
    Entry *entries;              // in no order; all unused before the sweep
    unsigned long long *count;   // starts at zero, and goes on past the capacity
    size_t capacity;             // a multiple of kChunk
};

// What a selection's products are summed in. One that says `int` sweeps int8 values, which the
// copies hold two to a float16, and its products are exact.
template <typename Selection>
struct SumOf {
    using Type = float;
};

// Puts the columns in kClasses classes by their remainders, and keeps each class's lowest score and
// its column, the lower on a tie. The sweep is of int8, its scores must fit 28 bits, and its biases
// hold the bits of `bias_for`, or of INT32_MAX for padding.
struct LowestOfClasses {
    static constexpr int kClasses = 8;
    static constexpr int kPlaces = kTileColumns / kClasses;

    unsigned long long *keys; // [row][class]; all ones before the sweep, and for an empty class

    __device__ static int bias_for(int bias, unsigned column) {
        return bias * kPlaces + int(column % kTileColumns / kClasses);
    }

    __device__ void offer(size_t row, int score, unsigned column) const {
        auto rising = static_cast<unsigned long long>(unsigned(score) ^ 0x80000000U);
        atomicMin(keys + row * kClasses + column % kClasses, rising << 32 | column);
    }

    __device__ static int score_of(unsigned long long key) {
        return int(unsigned(key >> 32) ^ 0x80000000U);
    }
};

template <>
struct SumOf<LowestOfClasses> {
    using Type = int;
};

// One of the selections of float16 sweeps, with the same meaning, for int8 copies.
template <typename Selection>
struct InInt8 : Selection {};

template <typename Selection>
struct SumOf<InInt8<Selection>> {
    using Type = int;
};

enum class TensorCores { kPortable, kHopper };

// Rows that are ready to be swept against centroids.
struct ScreenedRows {
    TensorCores cores;
    Frame frame;
    ScreenCopy copy;
};

template <typename Selection>
void sweep_portably(const Sweep &sweep, const Selection &selection);

template <typename Selection>
void sweep_on_hopper(const gk_gpu *gpu, const Sweep &sweep, const Selection &selection);

template <typename Selection>
void run_sweep(const gk_gpu *gpu, TensorCores cores, const Sweep &sweep,
               const Selection &selection) {
    if (cores == TensorCores::kHopper) {
        sweep_on_hopper(gpu, sweep, selection);
    } else {
        sweep_portably(sweep, selection);
    }
}

// The same, in whichever format the copies have.
template <typename Selection>
void run_screen(const gk_gpu *gpu, TensorCores cores, const Sweep &sweep,
                const Selection &selection) {
    if (sweep.columns.is_int8) {
        run_sweep(gpu, cores, sweep, InInt8<Selection>{selection});
    } else {
        run_sweep(gpu, cores, sweep, selection);
    }
}

// The number of splits, from `fewest` to `most` as far as there are tiles, that wastes least of the
// card.
unsigned choose_splits(const gk_gpu *gpu, size_t rows, size_t columns, size_t pitch,
                       unsigned fewest, unsigned most);

} // namespace gk
