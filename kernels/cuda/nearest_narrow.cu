// The nearest centroid of narrow rows, by a float32 screen that keeps each row in registers. With
// so few columns the tensor cores would wait on the comparisons, and float16 would be too coarse.
#include "kernels/cuda/nearest.cuh"

namespace gk {
namespace {

constexpr int kThreads = 128;
constexpr int kThreadRows = 4;
constexpr int kTileCentroids = 128;

// Rounding the inputs and at most 16 fused multiply-adds cost a score under 19 * 2^-24 of the two
// squared norms, and the index that replaces its last bits under 30 * 2^-24.
constexpr float kSlackPerSquaredNorm = 0x1p-18F;
constexpr int kIndexBits = 4;
constexpr int kLine = 1 << kIndexBits;

constexpr double kLargestValue = 0x1p40; // so that no score nears kUnboundedSlack

// Padded with kNeverNearest to whole lines.
struct Centroids {
    float *negated; // [centroid][padded width]
    float *bias;
    float *slack;
    size_t count;
};

template <int kWidth>
__global__ void __launch_bounds__(kThreads)
    round_centroids(gk_rows exact, Frame frame, Centroids out) {
    size_t centroid = size_t(blockIdx.x) * kThreads + threadIdx.x;
    if (centroid >= round_up(out.count, kLine)) {
        return;
    }
    bool real = centroid < out.count;
    bool clamped = false;
    double squared_norm = 0;
    for (size_t column = 0; column < kWidth; column++) {
        double value = real && column < exact.width
                           ? frame.place(gk_rows_value(&exact, centroid, column), column)
                           : 0;
        clamped |= fabs(value) > kLargestValue;
        value = fmin(fmax(value, -kLargestValue), kLargestValue);
        squared_norm = fma(value, value, squared_norm);
        out.negated[centroid * kWidth + column] = -float(value);
    }
    float slack = __double2float_ru(kSlackPerSquaredNorm * squared_norm + frame.underflow);
    out.bias[centroid] = real ? __double2float_rd(squared_norm / 2 - slack) : kNeverNearest;
    out.slack[centroid] = clamped ? kUnboundedSlack : slack;
}

template <int kWidth, typename T>
__device__ void place_row(const gk_rows &rows, size_t row, const Frame &frame,
                          const float (&centre)[kWidth], const T (&stored)[kWidth / 4][4],
                          float (&placed)[kWidth]) {
    if (sizeof(T) == sizeof(float) && frame.fits_float32) {
#pragma unroll
        for (int column = 0; column < kWidth; column++) {
            placed[column] =
                (float(stored[column / 4][column % 4]) - centre[column]) * float(frame.scale);
        }
        return;
    }
#pragma unroll
    for (int column = 0; column < kWidth; column++) {
        placed[column] = 0;
        if (size_t(column) < rows.width) {
            double value = gk_rows_transform(&rows, row, column, stored[column / 4][column % 4]);
            placed[column] = float(frame.place(value, column));
        }
    }
}

struct Lowest {
    float first = INFINITY; // with its place in its line for its last bits
    float second = INFINITY;
    uint32_t line = 0;

    __device__ void add(float score, int place) {
        float marked = __uint_as_float((__float_as_uint(score) & ~(kLine - 1U)) | place);
        second = fminf(second, fmaxf(first, marked));
        first = fminf(first, marked);
    }

    __device__ gk_cluster cluster() const {
        return line + __float_as_uint(first) % kLine;
    }
};

template <int kWidth>
__device__ void score_line(const float (&placed)[kThreadRows][kWidth], const float *negated,
                           const float *bias, uint32_t line, Lowest (&lowest)[kThreadRows]) {
    float before[kThreadRows];
#pragma unroll
    for (int row = 0; row < kThreadRows; row++) {
        before[row] = lowest[row].first;
    }
#pragma unroll
    for (int place = 0; place < kLine; place++) {
#pragma unroll
        for (int row = 0; row < kThreadRows; row++) {
            float score = bias[place];
#pragma unroll
            for (int column = 0; column < kWidth; column++) {
                score = fmaf(placed[row][column], negated[place * kWidth + column], score);
            }
            lowest[row].add(score, place);
        }
    }
#pragma unroll
    for (int row = 0; row < kThreadRows; row++) {
        lowest[row].line = lowest[row].first < before[row] ? line : lowest[row].line;
    }
}

template <int kWidth, typename T>
__global__ void __launch_bounds__(kThreads, sizeof(T) == sizeof(float) ? 4 : 2)
    screen_rows(gk_rows rows, Frame frame, Centroids centroids, gk_cluster *labels,
                RowList unsure) {
    __shared__ __align__(16) float centre[kWidth];
    __shared__ __align__(16) float negated[kTileCentroids * kWidth];
    __shared__ __align__(16) float bias[kTileCentroids];
    size_t first_row = size_t(blockIdx.x) * kThreads * kThreadRows + threadIdx.x;
    auto row_at = [&](int i) {
        return min(first_row + i * kThreads, rows.count - 1);
    };

    T stored[kThreadRows][kWidth / 4][4];
#pragma unroll
    for (int i = 0; i < kThreadRows * kWidth / 4; i++) {
        load_four(rows, row_at(i / (kWidth / 4)), i % (kWidth / 4) * 4,
                  stored[i / (kWidth / 4)][i % (kWidth / 4)]);
    }
    if (threadIdx.x < kWidth) {
        centre[threadIdx.x] = threadIdx.x < rows.width ? float(frame.centre[threadIdx.x]) : 0;
    }
    __syncthreads();
    float placed[kThreadRows][kWidth];
#pragma unroll
    for (int i = 0; i < kThreadRows; i++) {
        place_row<kWidth, T>(rows, row_at(i), frame, centre, stored[i], placed[i]);
    }

    Lowest lowest[kThreadRows];
    auto padded = uint32_t(round_up(centroids.count, kLine));
    for (uint32_t tile = 0; tile < padded; tile += kTileCentroids) {
        uint32_t count = min(padded - tile, uint32_t(kTileCentroids));
        __syncthreads();
        for (uint32_t i = threadIdx.x; i < count * kWidth; i += kThreads) {
            negated[i] = centroids.negated[size_t(tile) * kWidth + i];
        }
        if (threadIdx.x < count) {
            bias[threadIdx.x] = centroids.bias[tile + threadIdx.x];
        }
        __syncthreads();
        for (uint32_t line = 0; line < count; line += kLine) {
            score_line(placed, negated + line * kWidth, bias + line, tile + line, lowest);
        }
    }

#pragma unroll
    for (int i = 0; i < kThreadRows; i++) {
        size_t row = first_row + i * kThreads;
        if (row >= rows.count) {
            break;
        }
        float squared_norm = 0;
#pragma unroll
        for (float value : placed[i]) {
            squared_norm = __fmaf_ru(value, value, squared_norm);
        }
        bool sure = squared_norm < float(kLargestValue * kLargestValue);
        if (sure) {
            float slack =
                __fmaf_ru(kSlackPerSquaredNorm, squared_norm, centroids.slack[lowest[i].cluster()]);
            slack = __fadd_ru(slack, __double2float_ru(frame.underflow));
            sure = lowest[i].second > __fmaf_ru(2, slack, lowest[i].first);
        }
        if (sure) {
            labels[row] = lowest[i].cluster();
        } else {
            unsure.add(row);
        }
    }
}

static_assert(kTileCentroids <= kThreads, "each thread loads one bias");

template <int kWidth>
class NarrowScreen final : public CentroidScreen {
  public:
    NarrowScreen(Arena &arena, const Assignment &job) : job_(job) {
        size_t padded = round_up(job.centroids.count, kLine);
        centre_ = arena.take<double>(job.rows.width);
        centroids_ = {arena.take<float>(padded * kWidth), arena.take<float>(padded),
                      arena.take<float>(padded), job.centroids.count};
        unsure_ = {arena.take<uint32_t>(job.rows.count), arena.take<uint32_t>(1)};
    }

    void prepare(const gk_rows &host_rows) override {
        frame_ = fit_frame(job_.gpu, host_rows, true, centre_);
    }

    Outcome assign() override {
        launch(round_centroids<kWidth>, unsigned(ceil_div(centroids_.count, kThreads)), kThreads,
               job_.centroids, frame_, centroids_);
        fill_bytes(unsure_.count, 1, 0);
        with_value_type(job_.rows.type, [&](auto stored) {
            launch(screen_rows<kWidth, decltype(stored)>,
                   unsigned(ceil_div(job_.rows.count, kThreads * kThreadRows)), kThreads, job_.rows,
                   frame_, centroids_, job_.labels, unsure_);
        });
        size_t unsure = download_one(job_.gpu, unsure_.count);
        assign_directly(job_, unsure_.rows, unsure);
        return {unsure, unsure};
    }

  private:
    Assignment job_;
    double *centre_;
    Frame frame_ = {};
    Centroids centroids_;
    RowList unsure_;
};

} // namespace

std::unique_ptr<CentroidScreen> make_narrow_screen(Arena &arena, const Assignment &job) {
    if (job.rows.width <= 4) {
        return std::make_unique<NarrowScreen<4>>(arena, job);
    }
    if (job.rows.width <= 8) {
        return std::make_unique<NarrowScreen<8>>(arena, job);
    }
    return std::make_unique<NarrowScreen<GK_NARROW_WIDTH>>(arena, job);
}

} // namespace gk
