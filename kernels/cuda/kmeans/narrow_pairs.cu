// The screen of rows that fill one step of the tensor cores. Each value is a pair of float16
// numbers, its rounding and the remainder, and three products give nearly the precision of float32.
// A quad of threads shares four rows.
#include "kernels/cuda/kmeans/narrow.cuh"
#include "kernels/cuda/ptx/mma_f16.cuh"

namespace gk {
namespace {

constexpr int kPairThreads = 128;
constexpr int kResidentBlocks = 7;
constexpr int kQuad = 4;
constexpr int kPairCentroids = 8;
constexpr int kStripTiles = NarrowCentroids::kPadding / kPairCentroids;
using LowestOfPairs = LowestScores<2 * kStripTiles>;

static_assert(GK_NARROW_WIDTH == 4 * kQuad, "a thread takes four columns");

// In units of 2^-22 of the two squared norms, 64 in all: summing 49 terms costs at most 49, at the
// rate of accumulation_error; the place in a score's last bits 4; and rounding the values and the
// bias, with what the pairs leave out, 2. A card that flushed subnormals would lose 2^-12 of each
// norm, which is under 8 more and `least`.
__device__ constexpr NarrowBound pair_bound() {
    return {0x1p-16F, 0x1p-6F, 65504};
}

// Four columns, as both operands of a product want them.
struct alignas(16) Pairs {
    unsigned rounded[2];
    unsigned remainder[2];
};

__device__ Pairs pairs_of(const float *four) {
    Pairs pairs;
#pragma unroll
    for (int i = 0; i < 2; i++) {
        __half2 rounded = __floats2half2_rn(four[2 * i], four[2 * i + 1]);
        float2 back = __half22float2(rounded);
        __half2 remainder = __floats2half2_rn(four[2 * i] - back.x, four[2 * i + 1] - back.y);
        pairs.rounded[i] = reinterpret_cast<unsigned &>(rounded);
        pairs.remainder[i] = reinterpret_cast<unsigned &>(remainder);
    }
    return pairs;
}

__global__ void __launch_bounds__(kPairThreads)
    split_centroids(gk_rows exact, Frame frame, NarrowCentroids out) {
    size_t centroid = size_t(blockIdx.x) * kPairThreads + threadIdx.x;
    if (centroid >= round_up(out.count, NarrowCentroids::kPadding)) {
        return;
    }
    float values[GK_NARROW_WIDTH];
    out.place(exact, centroid, frame, pair_bound(), values);
#pragma unroll
    for (int i = 0; i < kQuad; i++) {
        static_cast<Pairs *>(out.negated)[centroid * kQuad + i] = pairs_of(values + 4 * i);
    }
}

// The left operands of two of a thread's rows.
struct RowFragments {
    unsigned rounded[4];
    unsigned remainder[4];

    __device__ void set(int row, Pairs pairs) {
#pragma unroll
        for (int i = 0; i < 2; i++) {
            rounded[2 * i + row] = pairs.rounded[i];
            remainder[2 * i + row] = pairs.remainder[i];
        }
    }
};

__device__ void score_strip(const RowFragments (&rows)[2], const NarrowCentroids &centroids,
                            uint32_t strip, LowestOfPairs (&lowest)[kQuad]) {
    auto *columns =
        static_cast<const uint4 *>(centroids.negated) + size_t(strip) * kQuad + threadIdx.x % kWarp;
    auto *biases = reinterpret_cast<const float2 *>(centroids.bias + strip) + threadIdx.x % kQuad;
    float before[kQuad];
#pragma unroll
    for (int row = 0; row < kQuad; row++) {
        before[row] = lowest[row].lowest;
    }
#pragma unroll
    for (int tile = 0; tile < kStripTiles; tile++) {
        uint4 pairs = __ldg(columns + tile * kWarp);
        float2 bias = __ldg(biases + tile * kQuad);
#pragma unroll
        for (int half = 0; half < 2; half++) {
            float scores[4] = {bias.x, bias.y, bias.x, bias.y};
            multiply_add(scores, rows[half].remainder, pairs.x, pairs.y);
            multiply_add(scores, rows[half].rounded, pairs.z, pairs.w);
            multiply_add(scores, rows[half].rounded, pairs.x, pairs.y);
#pragma unroll
            for (int i = 0; i < 4; i++) {
                lowest[2 * half + i / 2].add_marked(scores[i], 2 * tile + i % 2);
            }
        }
    }
#pragma unroll
    for (int row = 0; row < kQuad; row++) {
        lowest[row].end_strip(strip, before[row]);
    }
}

// Two threads `gap` apart each hold part of two findings. The lower gets all of the first, and the
// other all of the second.
__device__ NarrowFinding trade(NarrowFinding for_lower, NarrowFinding for_upper, int gap) {
    bool is_upper = threadIdx.x & gap;
    NarrowFinding kept = is_upper ? for_upper : for_lower;
    NarrowFinding given = is_upper ? for_lower : for_upper;
    kept.scores.merge(given.scores.swapped(gap));
    kept.squared_norm =
        __fadd_ru(kept.squared_norm, __shfl_xor_sync(kWholeWarp, given.squared_norm, gap));
    return kept;
}

// Gives each thread the finding for one of its quad's rows, from its four columns of each.
__device__ NarrowFinding screen_quad(const float (&placed)[kQuad][4],
                                     const NarrowCentroids &centroids) {
    RowFragments fragments[2];
    NarrowFinding found[kQuad] = {};
#pragma unroll
    for (int i = 0; i < kQuad; i++) {
        fragments[i / 2].set(i % 2, pairs_of(placed[i]));
#pragma unroll
        for (float value : placed[i]) {
            found[i].squared_norm = __fmaf_ru(value, value, found[i].squared_norm);
        }
    }
    LowestOfPairs lowest[kQuad];
    uint32_t strip = 0;
#pragma unroll 1
    do {
        score_strip(fragments, centroids, strip, lowest);
        strip += NarrowCentroids::kPadding;
    } while (strip < uint32_t(centroids.count));
#pragma unroll
    for (int i = 0; i < kQuad; i++) {
        found[i].scores = lowest[i];
        found[i].scores.where += column_of_element(threadIdx.x % kQuad, lowest[i].place());
    }
    return trade(trade(found[0], found[1], 1), trade(found[2], found[3], 1), 2);
}

// Instructions bound this kernel, so `kIsPlain` rids the usual case of its branches: float32 rows,
// as they are stored, that fill whole fours.
template <typename T, bool kIsPlain>
__global__ void __launch_bounds__(kPairThreads, kResidentBlocks) screen_rows(NarrowPass pass) {
    gk_rows rows = pass.rows;
    Frame frame = pass.frame;
    if (kIsPlain) {
        rows.width = uint8_t(rows.width / 4) * 4U;
        frame.fits_float32 = true;
    }
    int column = threadIdx.x % kQuad * 4;
    float centre[4];
#pragma unroll
    for (int i = 0; i < 4; i++) {
        centre[i] = size_t(column + i) < rows.width ? float(frame.centre[column + i]) : 0;
    }
    uint32_t open = pass.open.count();
    uint32_t stride = gridDim.x * kPairThreads;
    // The quads take rows in turn, so that each load of a warp reads neighbours.
    uint32_t position = blockIdx.x * kPairThreads + threadIdx.x / kWarp * kWarp +
                        threadIdx.x % kQuad * (kWarp / kQuad) + threadIdx.x % kWarp / kQuad;
    auto row_at = [&](uint32_t at) {
        return at < open ? pass.open.row(at) : 0;
    };
    for (uint32_t next_row = row_at(position); position / kWarp * kWarp < open;
         position += stride) {
        uint32_t own_row = next_row;
        uint32_t quad_rows[kQuad];
        Wide<T> stored[kQuad][4];
#pragma unroll
        for (int i = 0; i < kQuad; i++) {
            quad_rows[i] = __shfl_sync(kWholeWarp, own_row, i, kQuad);
            load_four<T>(rows, quad_rows[i], column, stored[i]);
        }
        next_row = row_at(position + stride);
        float placed[kQuad][4];
#pragma unroll
        for (int i = 0; i < kQuad; i++) {
            place_four(rows, quad_rows[i], column, frame, centre, stored[i], placed[i]);
        }
        NarrowFinding found = screen_quad(placed, pass.centroids);
        if (position < open) {
            pass.settle(own_row, found, pair_bound());
        }
    }
}

} // namespace

void screen_in_float16_pairs(const Assignment &job, const NarrowPass &pass) {
    launch(split_centroids, unsigned(ceil_div(pass.centroids.count, kPairThreads)), kPairThreads,
           job.centroids, pass.frame, pass.centroids);
    bool is_plain =
        job.rows.type == GK_FLOAT32 && pass.frame.fits_float32 && job.rows.width % 4 == 0;
    auto *kernel = screen_rows<float, true>;
    if (!is_plain) {
        with_value_type(job.rows.type,
                        [&](auto stored) { kernel = screen_rows<decltype(stored), false>; });
    }
    size_t blocks = std::min<size_t>(ceil_div(job.rows.count, kPairThreads),
                                     kResidentBlocks * multiprocessors(job.gpu));
    launch(kernel, unsigned(blocks), kPairThreads, pass);
}

} // namespace gk
