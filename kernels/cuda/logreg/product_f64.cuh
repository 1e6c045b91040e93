// A float64 matrix product of any shape: sums(m, n) over the depth of left(m, depth) right(n,
// depth).
#pragma once

#include "kernels/cuda/ptx/async_copy.cuh"
#include "kernels/cuda/ptx/mma_f64.cuh"

namespace gk {

enum class Depth { kAlongRows, kAcrossRows };

// A row-major matrix that is zero outside its bounds. A right factor may be centred: `centre` is
// then subtracted, and must be aligned and reach 16 beyond a multiple of 128. Both dimensions are
// below 2^31.
template <typename T, Depth kDepth, bool kCentred = false>
struct Factor {
    Stored<T> values;
    size_t pitch;
    size_t rows;
    size_t columns;
    const Wide<T> *centre = nullptr;
};

// The depth is cut into slices, each with its own sums, to fill the card when the sums are few.
struct ProductSums {
    double *values;
    size_t m;
    size_t n;
    size_t m_step;
    size_t n_step;
    bool add = false; // to what is there
    size_t slices = 1;
    size_t slice_step = 0;
};

namespace product {

constexpr int kThreads = 128;
constexpr int kStep = 16; // of depth
constexpr int kWarpN = 32;
constexpr int kFewM = 16;

template <int kM>
constexpr int kTileN = kM == kFewM ? 128 : 64;

template <typename T>
struct alignas(16) Run {
    static constexpr int kValues = 16 / sizeof(T);
    T value[kValues];
};

// Brings kVectors of a factor through shared memory, a step at a time, and deals each lane kOwn of
// them. Which depths and vectors a lane takes is free, so it takes those that lie side by side:
// depths 4t to 4t + 3, and the vectors that `vector_of` gives.
template <typename Source, int kVectors, int kOwn>
struct Stager;

template <typename Value, Depth kDepth, bool kCentred, int kVectors, int kOwn>
struct Stager<Factor<Value, kDepth, kCentred>, kVectors, kOwn> {
    using T = Wide<Value>;
    static constexpr bool kAlong = kDepth == Depth::kAlongRows;
    static constexpr int kRun = Run<T>::kValues;
    static constexpr int kRows = kAlong ? kVectors : kStep;
    static constexpr int kColumns = kAlong ? kStep : kVectors;
    // The padding, like `slot_of`, makes each read use all the banks.
    static constexpr int kPitch = kColumns + (kAlong ? kRun % 4 : 2 * kRun);
    struct alignas(16) Panel {
        T values[kRows * kPitch];
    };

    // Other instructions take issue slots from the products, so a thread keeps its place in the
    // factor, and copies its usual step without testing each piece.
    Stored<Value> source; // of this thread's first run
    size_t pitch;
    int rows_left; // from the panel's corner
    int columns_left;
    bool is_aligned;
    int first_vector; // of the warp's, in the panel
    const T *centres;
    Run<T> own_centres[4 / kRun];

    template <int kValues>
    __device__ static int own_row() {
        return threadIdx.x * kValues / kColumns;
    }

    template <int kValues>
    __device__ static int own_column() {
        return threadIdx.x * kValues % kColumns;
    }

    __device__ Stager(const Factor<Value, kDepth, kCentred> &factor, size_t vector, size_t depth,
                      int warp_vector)
        : pitch(factor.pitch), first_vector(warp_vector) {
        size_t row = kAlong ? vector : depth;
        size_t column = kAlong ? depth : vector;
        source = factor.values + (row + own_row<kRun>()) * pitch + column + own_column<kRun>();
        rows_left = int(factor.rows) - int(row);
        columns_left = int(factor.columns) - int(column);
        is_aligned = pitch % kRun == 0 && is_aligned_for_copies(factor.values);
        centres = kCentred ? factor.centre + column : nullptr;
    }

    __device__ static int slot_of(int row) {
        return kAlong ? row : row % 4 * 4 + row / 4;
    }

    __device__ static int vector_of(int own, int row_in_fragment) {
        return kAlong ? own * 8 + row_in_fragment
                      : (own / kRun * 8 + row_in_fragment) * kRun + own % kRun;
    }

    template <int kValues, bool kIsWhole>
    __device__ void copy_pieces(Panel &panel) const {
        constexpr int kRowGap = kThreads * kValues / kColumns;
        int row = own_row<kValues>();
        int column = own_column<kValues>();
        int count = max(min(columns_left - column, kValues), 0);
        Stored<Value> from = source + ptrdiff_t(row - own_row<kRun>()) * ptrdiff_t(pitch) +
                             (column - own_column<kRun>());
        T *to = panel.values + slot_of(row) * kPitch + column;
#pragma unroll
        for (int step = 0; step < kRows; step += kRowGap, from += kRowGap * pitch) {
            copy_or_zero<kValues>(to + slot_of(step) * kPitch, from,
                                  kIsWhole                 ? kValues
                                  : row + step < rows_left ? count
                                                           : 0);
        }
    }

    // Past a row's end, the zeros of a panel's first filling serve for the later ones.
    __device__ void start_next_step(Panel &panel, bool is_first_filling) {
        if (!is_aligned) {
            copy_pieces<1, false>(panel);
        } else if (rows_left >= kRows && own_column<kRun>() + kRun <= columns_left) {
            copy_pieces<kRun, true>(panel);
        } else if (kAlong || is_first_filling || own_column<kRun>() < columns_left) {
            copy_pieces<kRun, false>(panel);
        }
        source += kAlong ? kStep : kStep * pitch;
        (kAlong ? columns_left : rows_left) -= kStep;
    }

    __device__ void load_centres(int step) {
        static_assert(!kCentred || kOwn == 4, "a lane meets four columns either way");
#pragma unroll
        for (int first = 0; kCentred && first < 4; first += kRun) {
            int column = kAlong ? step * kStep + 4 * fragment_depth() + first
                                : first_vector + vector_of(first, fragment_row());
            own_centres[first / kRun] = *reinterpret_cast<const Run<T> *>(centres + column);
        }
    }

    __device__ void read(const Panel &panel, double (&own)[kOwn][4]) const {
#pragma unroll
        for (int first = 0; first < kOwn * 4; first += kRun) {
            int vector = kAlong ? first / 4 : first % kOwn;
            int depth = kAlong ? first % 4 : first / kOwn;
            int in_vectors = first_vector + vector_of(vector, fragment_row());
            int in_depth = 4 * fragment_depth() + depth;
            int at =
                kAlong ? in_vectors * kPitch + in_depth : slot_of(in_depth) * kPitch + in_vectors;
            Run<T> run = *reinterpret_cast<const Run<T> *>(panel.values + at);
            const Run<T> &centre = own_centres[first % 4 / kRun];
#pragma unroll
            for (int i = 0; i < kRun; i++) {
                own[vector + (kAlong ? 0 : i)][depth + (kAlong ? i : 0)] =
                    kCentred ? run.value[i] - centre.value[i] : run.value[i];
            }
        }
    }
};

template <int kM, typename Left, typename Right>
struct Tiling {
    static constexpr int kN = kTileN<kM>;
    static constexpr int kWarpsAlongN = kN / kWarpN;
    static constexpr int kWarpM = kM * kWarpsAlongN / (kThreads / kWarp);
    using LeftStager = Stager<Left, kM, kWarpM / 8>;
    using RightStager = Stager<Right, kN, kWarpN / 8>;

    struct Stage {
        typename LeftStager::Panel left;
        typename RightStager::Panel right;
    };
};

template <int kM, typename Left, typename Right>
__global__ void __launch_bounds__(kThreads, kM == kFewM ? 3 : 2)
    multiply(Left left, Right right, size_t depth, int stage_count, ProductSums out) {
    using Tile = Tiling<kM, Left, Right>;
    constexpr int kN = Tile::kN;
    constexpr int kWarpM = Tile::kWarpM;
    extern __shared__ __align__(16) char product_room[];
    auto *stages = reinterpret_cast<typename Tile::Stage *>(product_room);

    size_t m_tiles = ceil_div(out.m, kM);
    size_t n_tiles = ceil_div(out.n, kN);
    size_t first_m = blockIdx.x % m_tiles * kM;
    size_t first_n = blockIdx.x / m_tiles % n_tiles * kN;
    size_t slice = blockIdx.x / m_tiles / n_tiles;
    size_t all_steps = ceil_div(depth, kStep);
    size_t first_step = slice * all_steps / out.slices;
    int steps = int((slice + 1) * all_steps / out.slices - first_step);

    int warp = __shfl_sync(kWholeWarp, threadIdx.x / kWarp, 0); // so that it is known to be uniform
    int warp_m = warp / Tile::kWarpsAlongN * kWarpM;
    int warp_n = warp % Tile::kWarpsAlongN * kWarpN;
    bool has_work = first_m + warp_m < out.m && first_n + warp_n < out.n;

    double sums[kWarpM / 16][kWarpN / 8][4] = {};
    typename Tile::LeftStager left_stager(left, first_m, first_step * kStep, warp_m);
    typename Tile::RightStager right_stager(right, first_n, first_step * kStep, warp_n);
    int ahead = stage_count - 1;
    int filled = 0;
#pragma unroll 1
    for (int step = -ahead; step < steps; step++) {
        right_stager.load_centres(max(step, 0));
        if (ahead == 1) {
            __pipeline_wait_prior(0);
        } else {
            __pipeline_wait_prior(1);
        }
        __syncthreads();
        if (step + ahead < steps) {
            left_stager.start_next_step(stages[filled].left, step <= 0);
            right_stager.start_next_step(stages[filled].right, step <= 0);
        }
        __pipeline_commit();
        filled = filled < ahead ? filled + 1 : 0; // which is also the oldest
        if (step < 0 || !has_work) {
            continue;
        }
        double rights[kWarpN / 8][4];
        double lefts[kWarpM / 8][4];
        right_stager.read(stages[filled].right, rights);
        left_stager.read(stages[filled].left, lefts);
#pragma unroll
        for (int i = 0; i < kWarpM / 16 * 2 * kWarpN / 8; i++) {
            int m = i / (2 * kWarpN / 8);
            int pair = i / (kWarpN / 8) % 2 * 2;
            int n = i % (kWarpN / 8);
            multiply_fragments(sums[m][n],
                               {lefts[2 * m][pair], lefts[2 * m + 1][pair], lefts[2 * m][pair + 1],
                                lefts[2 * m + 1][pair + 1]},
                               rights[n][pair], rights[n][pair + 1]);
        }
    }

#pragma unroll
    for (int i = 0; i < kWarpM / 16 * kWarpN / 8 * 4; i++) {
        int tile_m = i / 4 / (kWarpN / 8);
        int tile_n = i / 4 % (kWarpN / 8);
        size_t m = first_m + warp_m + left_stager.vector_of(2 * tile_m + i % 4 / 2, fragment_row());
        size_t n = first_n + warp_n + right_stager.vector_of(tile_n, 2 * fragment_depth() + i % 2);
        if (m < out.m && n < out.n) {
            double *target = out.values + slice * out.slice_step + m * out.m_step + n * out.n_step;
            if (out.add) {
                // No other thread adds here, so the order is fixed; this only saves the wait.
                atomicAdd(target, sums[tile_m][tile_n][i % 4]);
            } else {
                *target = sums[tile_m][tile_n][i % 4];
            }
        }
    }
}

template <int kM, typename Left, typename Right>
void start(const gk_gpu *gpu, const Left &left, const Right &right, size_t depth,
           const ProductSums &sums, size_t blocks) {
    constexpr size_t kStageBytes = sizeof(typename Tiling<kM, Left, Right>::Stage);
    int stages = 3 * kStageBytes <= shared_bytes_per_block(gpu) ? 3 : 2;
    launch_with_shared(multiply<kM, Left, Right>, unsigned(blocks), kThreads, stages * kStageBytes,
                       left, right, depth, stages, sums);
}

} // namespace product

// How many blocks each slice takes.
inline size_t product_tiles(size_t m, size_t n) {
    using namespace product;
    return m <= kFewM ? ceil_div(n, kTileN<kFewM>) : ceil_div(m, 128) * ceil_div(n, kTileN<128>);
}

template <typename Left, typename Right>
void multiply_in_float64(const gk_gpu *gpu, const Left &left, const Right &right, size_t depth,
                         const ProductSums &sums) {
    using namespace product;
    auto *start_tiles = sums.m <= kFewM ? start<kFewM, Left, Right> : start<128, Left, Right>;
    start_tiles(gpu, left, right, depth, sums, product_tiles(sums.m, sums.n) * sums.slices);
}

} // namespace gk
