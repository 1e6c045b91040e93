// The screen of the narrowest rows, by float32 multiply-adds. A thread takes whole rows.
#include "kernels/cuda/kmeans/narrow.cuh"

namespace gk {
namespace {

constexpr int kNarrowThreads = 128;
constexpr int kNarrowRows = 4;
constexpr int kTileCentroids = 128;
constexpr int kStrip = 16;
using Lowest = LowestScores<kStrip>;

static_assert(kTileCentroids <= kNarrowThreads, "each thread loads one bias");
static_assert(NarrowCentroids::kPadding % kStrip == 0, "strips are whole");

// Rounding the inputs and the fused multiply-adds cost a score under 19 * 2^-24 of the two squared
// norms, and the place that replaces its last bits under 30 * 2^-24. No score nears
// kUnboundedSlack.
__device__ constexpr NarrowBound float32_bound() {
    return {0x1p-18F, 0, 0x1p40F};
}

template <int kWidth>
__global__ void __launch_bounds__(kNarrowThreads)
    round_centroids(gk_rows exact, Frame frame, NarrowCentroids out) {
    size_t centroid = size_t(blockIdx.x) * kNarrowThreads + threadIdx.x;
    if (centroid < round_up(out.count, kStrip)) {
        out.place(exact, centroid, frame, float32_bound(),
                  static_cast<float(*)[kWidth]>(out.negated)[centroid]);
    }
}

template <int kWidth>
__device__ void score_strip(const float (&placed)[kNarrowRows][kWidth], const float *negated,
                            const float *bias, uint32_t strip, Lowest (&lowest)[kNarrowRows]) {
    float before[kNarrowRows];
#pragma unroll
    for (int row = 0; row < kNarrowRows; row++) {
        before[row] = lowest[row].lowest;
    }
#pragma unroll
    for (int place = 0; place < kStrip; place++) {
#pragma unroll
        for (int row = 0; row < kNarrowRows; row++) {
            float score = bias[place];
#pragma unroll
            for (int column = 0; column < kWidth; column++) {
                score = fmaf(placed[row][column], negated[place * kWidth + column], score);
            }
            lowest[row].add_marked(score, place);
        }
    }
#pragma unroll
    for (int row = 0; row < kNarrowRows; row++) {
        lowest[row].end_strip(strip, before[row]);
    }
}

template <int kWidth, typename T>
__global__ void __launch_bounds__(kNarrowThreads, 4) screen_rows(NarrowPass pass) {
    constexpr int kFours = kWidth / 4;
    __shared__ __align__(16) float centre[kWidth];
    __shared__ __align__(16) float negated[kTileCentroids * kWidth];
    __shared__ __align__(16) float bias[kTileCentroids];
    const gk_rows &rows = pass.rows;
    uint32_t open = pass.open.count();
    if (blockIdx.x * kNarrowThreads * kNarrowRows >= open) {
        return;
    }
    uint32_t first = blockIdx.x * kNarrowThreads * kNarrowRows + threadIdx.x;
    uint32_t own_rows[kNarrowRows];
    Wide<T> stored[kNarrowRows * kFours][4];
#pragma unroll
    for (int i = 0; i < kNarrowRows; i++) {
        own_rows[i] = pass.open.row(min(first + i * kNarrowThreads, open - 1));
    }
#pragma unroll
    for (int i = 0; i < kNarrowRows * kFours; i++) {
        load_four<T>(rows, own_rows[i / kFours], i % kFours * 4, stored[i]);
    }
    if (threadIdx.x < kWidth) {
        centre[threadIdx.x] = threadIdx.x < rows.width ? float(pass.frame.centre[threadIdx.x]) : 0;
    }
    __syncthreads();
    float placed[kNarrowRows][kWidth];
#pragma unroll
    for (int i = 0; i < kNarrowRows * kFours; i++) {
        int column = i % kFours * 4;
        place_four(rows, own_rows[i / kFours], column, pass.frame, centre + column, stored[i],
                   placed[i / kFours] + column);
    }

    Lowest lowest[kNarrowRows];
    auto padded = uint32_t(round_up(pass.centroids.count, kStrip));
    for (uint32_t tile = 0; tile < padded; tile += kTileCentroids) {
        uint32_t count = min(padded - tile, uint32_t(kTileCentroids));
        __syncthreads();
        for (uint32_t i = threadIdx.x; i < count * kWidth; i += kNarrowThreads) {
            negated[i] =
                static_cast<const float *>(pass.centroids.negated)[size_t(tile) * kWidth + i];
        }
        if (threadIdx.x < count) {
            bias[threadIdx.x] = pass.centroids.bias[tile + threadIdx.x];
        }
        __syncthreads();
        for (uint32_t strip = 0; strip < count; strip += kStrip) {
            score_strip(placed, negated + strip * kWidth, bias + strip, tile + strip, lowest);
        }
    }

#pragma unroll
    for (int i = 0; i < kNarrowRows; i++) {
        NarrowFinding found = {lowest[i], 0};
        found.scores.where += lowest[i].place();
#pragma unroll
        for (float value : placed[i]) {
            found.squared_norm = __fmaf_ru(value, value, found.squared_norm);
        }
        if (first + i * kNarrowThreads < open) {
            pass.settle(own_rows[i], found, float32_bound());
        }
    }
}

template <int kWidth>
void screen(const Assignment &job, const NarrowPass &pass) {
    launch(round_centroids<kWidth>, unsigned(ceil_div(pass.centroids.count, kNarrowThreads)),
           kNarrowThreads, job.centroids, pass.frame, pass.centroids);
    with_value_type(job.rows.type, [&](auto stored) {
        launch(screen_rows<kWidth, decltype(stored)>,
               unsigned(ceil_div(job.rows.count, kNarrowThreads * kNarrowRows)), kNarrowThreads,
               pass);
    });
}

} // namespace

void screen_in_float32(const Assignment &job, const NarrowPass &pass) {
    (job.rows.width <= 4 ? screen<4> : screen<kFloat32MostWidth>)(job, pass);
}

} // namespace gk
