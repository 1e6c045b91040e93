// A float64 matrix product of any shape: sums(m, n) over the depth of left(m, depth) right(n,
// depth).
#pragma once

#include "kernels/cuda/mma_f64.cuh"

namespace gk {

enum class Depth { kAlongLines, kAcrossLines };

// A row-major matrix that is zero outside its bounds. If it is centred, `centre` is then
// subtracted, and must reach to a multiple of kProductPadding.
template <typename T, Depth kDepth, bool kCentred = false>
struct Factor {
    const T *values;
    size_t pitch;
    size_t lines;
    size_t columns;
    const double *centre = nullptr;
};

constexpr size_t kProductPadding = 128;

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
constexpr int kStep = 8; // of depth
constexpr int kWarpN = 32;
constexpr int kFewM = 16;

template <int kM>
constexpr int kTileN = kM == kFewM ? 128 : 64;

// Carries one step of a factor through registers into shared memory, so that it is in flight while
// the step before is multiplied.
template <typename Source, int kVectors>
struct Stager;

template <typename T, Depth kDepth, bool kCentred, int kVectors>
struct Stager<Factor<T, kDepth, kCentred>, kVectors> {
    static constexpr bool kAlong = kDepth == Depth::kAlongLines;
    static constexpr int kColumns = kAlong ? kStep : kVectors;
    static constexpr int kLineGap = kThreads / kColumns;
    static constexpr int kLoads = kVectors * kStep / kThreads;
    static constexpr int kPitch = kColumns + 4; // spreads a fragment over all the banks
    using Panel = double[kLoads * kLineGap * kPitch];

    size_t line;
    size_t column;
    T loaded[kLoads];
    double centre = 0;

    __device__ Stager(size_t vector, size_t depth)
        : line((kAlong ? vector : depth) + threadIdx.x / kColumns),
          column((kAlong ? depth : vector) + threadIdx.x % kColumns) {}

    __device__ void load(const Factor<T, kDepth, kCentred> &factor) {
        const T *source = factor.values + line * factor.pitch + column;
        bool has_any = column < factor.columns && line < factor.lines;
        int lines = has_any ? int(min(factor.lines - line, size_t(kLoads * kLineGap))) : 0;
#pragma unroll
        for (int i = 0; i < kLoads; i++) {
            loaded[i] = i * kLineGap < lines ? source[i * kLineGap * factor.pitch] : T(0);
        }
        if (kCentred) {
            centre = factor.centre[column];
        }
        (kAlong ? column : line) += kStep;
    }

    __device__ void store(Panel &panel) const {
#pragma unroll
        for (int i = 0; i < kLoads; i++) {
            panel[(threadIdx.x / kColumns + i * kLineGap) * kPitch + threadIdx.x % kColumns] =
                kCentred ? loaded[i] - centre : loaded[i];
        }
    }

    __device__ static double at(const Panel &panel, int vector, int depth) {
        return panel[kAlong ? vector * kPitch + depth : depth * kPitch + vector];
    }
};

template <int kM, typename Left, typename Right>
__global__ void __launch_bounds__(kThreads, kM == kFewM ? 4 : 2)
    multiply(Left left, Right right, size_t depth, ProductSums out) {
    constexpr int kN = kTileN<kM>;
    constexpr int kWarpsAlongN = kN / kWarpN;
    constexpr int kWarpM = kM * kWarpsAlongN / (kThreads / kWarp);
    using LeftStager = Stager<Left, kM>;
    using RightStager = Stager<Right, kN>;
    __shared__ typename LeftStager::Panel left_panels[2];
    __shared__ typename RightStager::Panel right_panels[2];

    size_t m_tiles = ceil_div(out.m, kM);
    size_t n_tiles = ceil_div(out.n, kN);
    size_t first_m = blockIdx.x % m_tiles * kM;
    size_t first_n = blockIdx.x / m_tiles % n_tiles * kN;
    size_t slice = blockIdx.x / m_tiles / n_tiles;
    size_t all_steps = ceil_div(depth, kStep);
    size_t first_step = slice * all_steps / out.slices;
    size_t steps = (slice + 1) * all_steps / out.slices - first_step;

    int warp = threadIdx.x / kWarp;
    int warp_m = warp / kWarpsAlongN * kWarpM;
    int warp_n = warp % kWarpsAlongN * kWarpN;
    bool has_work = first_m + warp_m < out.m && first_n + warp_n < out.n;
    int g = fragment_line();
    int t = fragment_depth();

    double sums[kWarpM / 16][kWarpN / 8][4] = {};
    LeftStager left_stager(first_m, first_step * kStep);
    RightStager right_stager(first_n, first_step * kStep);
    if (steps > 0) {
        left_stager.load(left);
        right_stager.load(right);
    }
    for (int side = 0; steps > 0; side ^= 1) {
        left_stager.store(left_panels[side]);
        right_stager.store(right_panels[side]);
        __syncthreads();
        if (--steps > 0) {
            left_stager.load(left);
            right_stager.load(right);
        }
        if (!has_work) {
            continue;
        }
        double rights[kWarpN / 8][2];
#pragma unroll
        for (int i = 0; i < kWarpN / 8 * 2; i++) {
            rights[i / 2][i % 2] =
                RightStager::at(right_panels[side], warp_n + i / 2 * 8 + g, t + i % 2 * 4);
        }
#pragma unroll
        for (int m = 0; m < kWarpM / 16; m++) {
            double lefts[4];
#pragma unroll
            for (int i = 0; i < 4; i++) {
                lefts[i] = LeftStager::at(left_panels[side], warp_m + m * 16 + g + i % 2 * 8,
                                          t + i / 2 * 4);
            }
#pragma unroll
            for (int n = 0; n < kWarpN / 8; n++) {
                multiply_f64(sums[m][n], lefts, rights[n][0], rights[n][1]);
            }
        }
    }

#pragma unroll
    for (int i = 0; i < kWarpM / 16 * kWarpN / 8 * 4; i++) {
        int tile_m = i / 4 / (kWarpN / 8);
        int tile_n = i / 4 % (kWarpN / 8);
        size_t m = first_m + warp_m + tile_m * 16 + g + i % 4 / 2 * 8;
        size_t n = first_n + warp_n + tile_n * 8 + 2 * t + i % 2;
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

} // namespace product

// How many blocks each slice takes.
inline size_t product_tiles(size_t m, size_t n) {
    using namespace product;
    return m <= kFewM ? ceil_div(n, kTileN<kFewM>) : ceil_div(m, 128) * ceil_div(n, kTileN<128>);
}

template <typename Left, typename Right>
void multiply_in_float64(const Left &left, const Right &right, size_t depth,
                         const ProductSums &sums) {
    using namespace product;
    launch(sums.m <= kFewM ? multiply<kFewM, Left, Right> : multiply<128, Left, Right>,
           unsigned(product_tiles(sums.m, sums.n) * sums.slices), kThreads, left, right, depth,
           sums);
}

} // namespace gk
