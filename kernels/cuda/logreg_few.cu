// Loss and gradient for 3 to 16 classes in one float64 pass. Tiles of 16 rows stream through shared
// memory. Each warp owns some columns, for which it forms partial scores and keeps the gradient in
// registers. In between, a thread for each row and class turns the scores into residuals.
#include "kernels/cuda/logreg.cuh"
#include "kernels/cuda/mma_f64.cuh"

#include <cuda_pipeline_primitives.h>

namespace gk {
namespace {

constexpr int kWarps = 8;
constexpr int kThreads = kWarps * kWarp;
constexpr int kClasses = 16;
constexpr int kTileRows = kThreads / kClasses;
constexpr int kGroup = 32; // columns that a warp takes at once
constexpr int kMostStages = 4;

// The pitches here and in Layout spread each access over all the banks.
struct Exchange {
    double scores[kWarps][kTileRows][kClasses + 2]; // by slot
    double residuals[kTileRows][kClasses + 4];
};

// The row that takes a slot of the first product, and the other way round.
__device__ int row_of_slot(int slot) {
    return (slot & ~3) | (slot & 1) << 1 | (slot & 2) >> 1;
}

// Shared memory holds the Exchange, the centre, and then the stages.
struct Layout {
    int groups;
    int pitch;
    int stages; // below 2 if the rows are too wide
    size_t bytes;

    explicit Layout(const gk_logreg_problem &problem) {
        groups = int(ceil_div(problem.rows.width, kGroup));
        pitch = groups * kGroup + (problem.rows.type == GK_FLOAT32 ? 8 : 2);
        size_t fixed = sizeof(Exchange) + groups * kGroup * sizeof(double);
        size_t stage = kTileRows * pitch * gk_value_size(problem.rows.type);
        size_t room = shared_bytes_per_block(problem.gpu) - 1024;
        // Two blocks on a multiprocessor hide each other's exponentials.
        if (groups <= kWarps && fixed + 2 * stage <= room / 2) {
            room /= 2;
        }
        stages = int(std::min<size_t>((room - fixed) / stage, kMostStages));
        bytes = fixed + stages * stage;
    }
};

template <typename T>
struct alignas(16) Four {
    T value[4];
};

template <typename T>
__device__ void centre_four(double (&centred)[4], const T *stored, const Four<double> &centre) {
    Four<T> four = *reinterpret_cast<const Four<T> *>(stored);
#pragma unroll
    for (int i = 0; i < 4; i++) {
        centred[i] = four.value[i] - centre.value[i];
    }
}

// Rows past the end repeat the last one, and get no weight.
template <typename T>
__device__ void start_copying(const Examples &examples, size_t tile, T *stage, int pitch) {
    constexpr int kWide = 16 / sizeof(T);
    int width = int(examples.rows.width);
    int row = threadIdx.x / kClasses;
    if (tile * kTileRows < examples.rows.count) {
        const T *source = examples.row<T>(min(tile * kTileRows + row, examples.rows.count - 1));
        T *target = stage + row * pitch;
        if (width % kWide == 0) {
            for (int at = threadIdx.x % kClasses * kWide; at < width; at += kClasses * kWide) {
                __pipeline_memcpy_async(target + at, source + at, 16);
            }
        } else {
            for (int at = threadIdx.x % kClasses; at < width; at += kClasses) {
                __pipeline_memcpy_async(target + at, source + at, sizeof(T));
            }
        }
    }
    __pipeline_commit();
}

// A lane's coefficients for a group, as the left fragments of four steps. The order of the columns
// within a group is free, so each lane takes two runs of four.
struct Coefficients {
    double step[4][4];

    __device__ void load(const Examples &examples, const double *parameters, int group) {
#pragma unroll
        for (int i = 0; i < 8; i++) {
            int label = fragment_line() + i % 2 * 8;
            int column = group * kGroup + i / 4 * 16 + fragment_depth() * 4 + i / 2 % 2 * 2;
            bool inside = label < int(examples.scores) && column < int(examples.pitch);
            auto *pair = reinterpret_cast<const double2 *>(parameters +
                                                           label * int(examples.pitch) + column);
            double2 values = inside ? __ldg(pair) : double2{0, 0};
            step[i / 2][i % 2] = values.x;
            step[i / 2][i % 2 + 2] = values.y;
        }
    }
};

template <typename T>
__device__ void add_scores(double (&scores)[2][4], const Coefficients &coefficients, const T *stage,
                           int pitch, const double *centre, int group) {
#pragma unroll
    for (int run = 0; run < 2; run++) {
        int column = group * kGroup + run * 16 + fragment_depth() * 4;
        Four<double> own_centre = *reinterpret_cast<const Four<double> *>(centre + column);
        double values[2][4];
#pragma unroll
        for (int half = 0; half < 2; half++) {
            int row = row_of_slot(half * 8 + fragment_line());
            centre_four(values[half], stage + row * pitch + column, own_centre);
        }
#pragma unroll
        for (int i = 0; i < 4; i++) {
            multiply_f64(scores[i % 2], coefficients.step[2 * run + i / 2],
                         values[i % 2][i / 2 * 2], values[i % 2][i / 2 * 2 + 1]);
        }
    }
}

// Column n of gradient[i] is column 4n + i of the group.
template <typename T>
__device__ void add_gradient(double (&gradient)[4][4], const Exchange &exchange, const T *stage,
                             int pitch, const double *centre, int group) {
    int column = group * kGroup + fragment_line() * 4;
    Four<double> own_centre = *reinterpret_cast<const Four<double> *>(centre + column);
#pragma unroll
    for (int half = 0; half < 2; half++) {
        int row = half * 8 + fragment_depth();
        double low[4];
        double high[4];
        centre_four(low, stage + row * pitch + column, own_centre);
        centre_four(high, stage + (row + 4) * pitch + column, own_centre);
        double residuals[4];
#pragma unroll
        for (int i = 0; i < 4; i++) {
            residuals[i] = exchange.residuals[row + i / 2 * 4][fragment_line() + i % 2 * 8];
        }
#pragma unroll
        for (int i = 0; i < 4; i++) {
            multiply_f64(gradient[i], residuals, low[i], high[i]);
        }
    }
}

// gk_residuals by 16 lanes, one for each class. A row's logarithm is left with each of them in
// turn, so that a warp takes 32 at once.
struct Softmax {
    double intercept;
    double intercept_gradient = 0;
    gk_fit fit = {0, 0};
    double waiting = 0;
    double waiting_weight = 0;
    int turn = 0;

    __device__ double residual(double score, unsigned label, double weight) {
        unsigned own = threadIdx.x % kClasses;
        double top = score;
#pragma unroll
        for (int half = kClasses / 2; half > 0; half /= 2) {
            double other = __shfl_xor_sync(kWholeWarp, top, half);
            top = other > top ? other : top;
        }
        unsigned highest = __ballot_sync(kWholeWarp, score == top) >> (threadIdx.x & kClasses);
        double odds = exp(score - top);
        double others = sum_over_lanes<kClasses>(own == label ? 0 : odds);
        double label_odds = __shfl_sync(kWholeWarp, odds, label, kClasses);
        double result = (own == label ? -others : odds) * (weight / (others + label_odds));
        if (own == label) {
            fit.loss += weight * (top - score);
            fit.errors += weight > 0 && __ffs(highest) - 1 != int(label);
        }
        if (own == turn) {
            waiting = others + (label_odds - 1);
            waiting_weight = weight;
        }
        if (++turn == kClasses) {
            take_logarithms();
        }
        intercept_gradient += result;
        return result;
    }

    __device__ void take_logarithms() {
        fit.loss += waiting_weight * log1p(waiting);
        waiting = waiting_weight = 0;
        turn = 0;
    }
};

template <int kGroups>
__device__ void write_part(const Examples &examples, const double (&gradient)[kGroups][4][4],
                           Softmax &softmax, Exchange &exchange, const Parts &parts) {
    double *part = parts.gradients + blockIdx.x * examples.length();
#pragma unroll
    for (int i = 0; i < kGroups * 16; i++) {
        size_t label = fragment_line() + i % 4 / 2 * 8;
        size_t column = (i / 16 * kWarps + threadIdx.x / kWarp) * kGroup +
                        4 * (2 * fragment_depth() + i % 2) + i / 4 % 4;
        if (label < examples.scores && column < examples.rows.width) {
            part[label * examples.pitch + column] = gradient[i / 16][i / 4 % 4][i % 4];
        }
    }
    softmax.take_logarithms();
    gk_fit fit = fit_of_block(softmax.fit);
    exchange.residuals[threadIdx.x / kClasses][threadIdx.x % kClasses] = softmax.intercept_gradient;
    __syncthreads();
    if (threadIdx.x < examples.scores) {
        double sum = 0;
        for (const auto &row : exchange.residuals) {
            sum += row[threadIdx.x];
        }
        part[threadIdx.x * examples.pitch + examples.rows.width] = sum;
    }
    if (threadIdx.x == 0) {
        parts.fits[blockIdx.x] = fit;
    }
}

// kGroups is the most that a warp owns.
template <typename T, int kGroups>
__global__ void __launch_bounds__(kThreads, kGroups == 1 ? 2 : 1)
    pass_few(Examples examples, const double *parameters, Layout layout, Parts parts) {
    constexpr bool kCoefficientsStay = kGroups <= 2;
    extern __shared__ __align__(16) char shared[];
    auto &exchange = *reinterpret_cast<Exchange *>(shared);
    auto *centre = reinterpret_cast<double *>(shared + sizeof(Exchange));
    auto *stages = reinterpret_cast<T *>(centre + layout.groups * kGroup);
    int stage_size = kTileRows * layout.pitch;
    int warp = threadIdx.x / kWarp;
    int slot = threadIdx.x / kClasses;
    int own_class = threadIdx.x % kClasses;

    for (int at = threadIdx.x; at < layout.groups * kGroup; at += kThreads) {
        centre[at] = at < int(examples.rows.width) ? examples.centre[at] : 0;
    }
    for (int at = threadIdx.x; at < layout.stages * stage_size; at += kThreads) {
        stages[at] = 0;
    }
    __syncthreads();
    for (int stage = 0; stage < layout.stages - 1; stage++) {
        start_copying(examples, blockIdx.x + size_t(stage) * gridDim.x, stages + stage * stage_size,
                      layout.pitch);
    }
    Coefficients coefficients[kCoefficientsStay ? kGroups : 1];
#pragma unroll
    for (int i = 0; i < (kCoefficientsStay ? kGroups : 0); i++) {
        coefficients[i].load(examples, parameters, i * kWarps + warp);
    }
    Softmax softmax = {own_class < int(examples.scores)
                           ? parameters[own_class * examples.pitch + examples.rows.width]
                           : -INFINITY};
    double gradient[kGroups][4][4] = {};

    int current = 0;
    for (size_t tile = blockIdx.x; tile * kTileRows < examples.rows.count; tile += gridDim.x) {
        size_t row = tile * kTileRows + row_of_slot(slot);
        bool is_real = row < examples.rows.count;
        unsigned label = is_real ? examples.labels[row] : 0;
        double weight = is_real ? gk_logreg_weight(&examples, row) : 0;
        __pipeline_wait_prior(layout.stages - 2);
        __syncthreads();
        start_copying(examples, tile + size_t(layout.stages - 1) * gridDim.x,
                      stages + (current ? current - 1 : layout.stages - 1) * stage_size,
                      layout.pitch);
        const T *stage = stages + current * stage_size;
        current = current + 1 < layout.stages ? current + 1 : 0;

        double scores[2][4] = {};
#pragma unroll
        for (int i = 0; i < kGroups; i++) {
            int group = i * kWarps + warp;
            if (group < layout.groups) {
                if (!kCoefficientsStay) {
                    coefficients[0].load(examples, parameters, group);
                }
                add_scores(scores, coefficients[kCoefficientsStay ? i : 0], stage, layout.pitch,
                           centre, group);
            }
        }
#pragma unroll
        for (int i = 0; i < 8; i++) {
            exchange.scores[warp][i / 4 * 8 + 2 * fragment_depth() + i % 2]
                           [fragment_line() + i % 4 / 2 * 8] = scores[i / 4][i % 4];
        }
        __syncthreads();

        double halves[2] = {softmax.intercept, 0};
#pragma unroll
        for (int i = 0; i < kWarps; i++) {
            halves[i % 2] += exchange.scores[i][slot][own_class];
        }
        exchange.residuals[row_of_slot(slot)][own_class] =
            softmax.residual(halves[0] + halves[1], label, weight);
        __syncthreads();

#pragma unroll
        for (int i = 0; i < kGroups; i++) {
            int group = i * kWarps + warp;
            if (group < layout.groups) {
                add_gradient(gradient[i], exchange, stage, layout.pitch, centre, group);
            }
        }
    }
    write_part(examples, gradient, softmax, exchange, parts);
}

class FewClassPass final : public Pass {
  public:
    FewClassPass(Arena &arena, const Examples &examples) : examples_(examples), layout_(examples) {
        constexpr size_t kTilesPerBlock = 128;
        size_t tiles = ceil_div(examples.rows.count, kTileRows);
        size_t wave = kNominalProcessors * (layout_.groups <= kWarps ? 2 : 1);
        size_t blocks =
            std::min(tiles, wave * std::clamp<size_t>(tiles / wave / kTilesPerBlock, 1, 4));
        parts_ = Parts(arena, examples, blocks, blocks);
        with_value_type(examples.rows.type, [&](auto stored) {
            using T = decltype(stored);
            kernel_ = layout_.groups <= kWarps       ? pass_few<T, 1>
                      : layout_.groups <= 2 * kWarps ? pass_few<T, 2>
                                                     : pass_few<T, 4>;
        });
        GK_CUDA(cudaFuncSetAttribute(kernel_, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                     int(shared_bytes_per_block(examples.gpu) - 1024)));
    }

    gk_fit evaluate(gk_precision, const double *parameters, double *gradient) override {
        kernel_<<<unsigned(parts_.fit_count), kThreads, layout_.bytes>>>(examples_, parameters,
                                                                         layout_, parts_);
        GK_CUDA(cudaGetLastError());
        return parts_.sum(examples_, gradient);
    }

  private:
    Examples examples_;
    Layout layout_;
    Parts parts_;
    void (*kernel_)(Examples, const double *, Layout, Parts) = nullptr;
};

} // namespace

bool few_class_pass_takes(const gk_logreg_problem &problem) {
    return problem.classes <= kClasses && problem.rows.width <= kFusedMostWidth &&
           Layout(problem).stages >= 2;
}

std::unique_ptr<Pass> make_few_class_pass(Arena &arena, const Examples &examples) {
    return std::make_unique<FewClassPass>(arena, examples);
}

} // namespace gk
