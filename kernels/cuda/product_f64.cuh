// A float64 matrix product of any shape: sums(m, n) over the depth of left(m, depth) right(n,
// depth).
#pragma once

#include "kernels/cuda/mma_f64.cuh"

namespace gk {

enum class Depth { kAlongLines, kAcrossLines };

// A row-major matrix that is zero outside its bounds. If it is centred, `centre` is then
// subtracted, and must reach 16 beyond a multiple of 128. Both dimensions are below 2^31.
template <typename T, Depth kDepth, bool kCentred = false>
struct Factor {
    const T *values;
    size_t pitch;
    size_t lines;
    size_t columns;
    const T *centre = nullptr;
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

    const T *source;
    const T *centres;
    size_t gap;    // between a thread's loads
    size_t stride; // between steps
    int lines_left;
    int columns_left;
    T loaded[kLoads];
    T centre = 0;

    __device__ Stager(const Factor<T, kDepth, kCentred> &factor, size_t vector, size_t depth)
        : gap(kLineGap * factor.pitch), stride(kAlong ? kStep : kStep * factor.pitch) {
        size_t line = (kAlong ? vector : depth) + threadIdx.x / kColumns;
        size_t column = (kAlong ? depth : vector) + threadIdx.x % kColumns;
        source = factor.values + line * factor.pitch + column;
        centres = kCentred ? factor.centre + column : nullptr;
        lines_left = int(factor.lines) - int(line);
        columns_left = int(factor.columns) - int(column);
        // Otherwise the compiler works every address out afresh, which takes longer than the
        // products.
        asm volatile("" : "+l"(gap));
    }

    __device__ void load() {
        int lines = columns_left > 0 ? lines_left : 0;
        const T *next = source;
#pragma unroll
        for (int i = 0; i < kLoads; i++, next += gap) {
            loaded[i] = i * kLineGap < lines ? __ldg(next) : T(0);
        }
        if (kCentred) {
            centre = __ldg(centres);
            centres += kAlong ? kStep : 0;
        }
        source += stride;
        (kAlong ? columns_left : lines_left) -= kStep;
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
    int steps = int((slice + 1) * all_steps / out.slices - first_step);

    int warp = __shfl_sync(kWholeWarp, threadIdx.x / kWarp, 0); // so that it is known to be uniform
    int warp_m = warp / kWarpsAlongN * kWarpM;
    int warp_n = warp % kWarpsAlongN * kWarpN;
    bool has_work = first_m + warp_m < out.m && first_n + warp_n < out.n;
    int g = fragment_line();
    int t = fragment_depth();

    double sums[kWarpM / 16][kWarpN / 8][4] = {};
    LeftStager left_stager(left, first_m, first_step * kStep);
    RightStager right_stager(right, first_n, first_step * kStep);
    // Loads run two steps ahead, even past the end, which spares the loop a branch.
    auto advance = [&](int side) {
        left_stager.store(left_panels[side]);
        right_stager.store(right_panels[side]);
        left_stager.load();
        right_stager.load();
    };
    left_stager.load();
    right_stager.load();
    advance(0);
    for (int step = 0; step < steps; step++) {
        __syncthreads();
        int side = step % 2;
        if (!has_work) {
            advance(side ^ 1);
            continue;
        }
        double rights[kWarpN / 8][2];
        double lefts[kWarpM / 16][4];
#pragma unroll
        for (int i = 0; i < kWarpN / 8 * 2; i++) {
            rights[i / 2][i % 2] =
                RightStager::at(right_panels[side], warp_n + i / 2 * 8 + g, t + i % 2 * 4);
        }
#pragma unroll
        for (int i = 0; i < kWarpM / 16 * 4; i++) {
            lefts[i / 4][i % 4] = LeftStager::at(
                left_panels[side], warp_m + i / 4 * 16 + g + i % 2 * 8, t + i % 4 / 2 * 4);
        }
#pragma unroll
        for (int m = 0; m < kWarpM / 16; m++) {
#pragma unroll
            for (int n = 0; n < kWarpN / 8; n++) {
                multiply_f64(sums[m][n], lefts[m], rights[n][0], rights[n][1]);
            }
        }
        advance(side ^ 1);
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
