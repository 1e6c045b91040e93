// Loss and gradient for 3 to 16 classes in one pass, in float64 or in float32 (`Real`). Tiles of
// rows stream through shared memory. Each warp owns some columns, for which it forms partial scores
// and keeps the gradient in registers. In between, a thread for each class turns a row's scores
// into residuals.
#include "kernels/cuda/logreg/lane_softmax.cuh"
#include "kernels/cuda/logreg/logreg.cuh"
#include "kernels/cuda/ptx/async_copy.cuh"
#include "kernels/cuda/ptx/mma_tf32.cuh"

namespace gk {
namespace {

constexpr int kClasses = kSoftmaxLanes;
constexpr int kBand = kThreads / kClasses; // rows that the threads take at once; a tile is 1 or 2
constexpr int kGroup = 32;                 // columns that a warp takes at once
constexpr int kMostStages = 4;
constexpr size_t kReservedBytes = 2048; // of shared memory, for the driver and for sums

// One for each band. The pitches here and in Layout make each access use all the banks.
template <typename Real>
struct Exchange {
    static constexpr int kPadding = 16 / sizeof(Real);
    Real scores[kWarps][kBand][kClasses + kPadding]; // by slot
    Real residuals[kBand][kClasses + 2 * kPadding];
};

// The row that takes a slot of the first product, and the other way round.
__device__ int row_of_slot(int slot) {
    return (slot & ~3) | (slot & 1) << 1 | (slot & 2) >> 1;
}

// Shared memory holds the exchanges, the centre, and then the stages.
struct Layout {
    int groups;
    int pitch;
    int bands;
    int stages; // below 2 if the rows are too wide
    size_t exchange_bytes;
    size_t bytes;

    // Exponentials are a long chain of steps. It is hidden best by two blocks on a multiprocessor,
    // each with two rows to a thread.
    Layout(const gk_logreg_problem &problem, size_t exchange_bytes)
        : exchange_bytes(exchange_bytes) {
        groups = int(ceil_div(problem.rows.width, kGroup));
        pitch = groups * kGroup + (gk_fits_float32(problem.rows.type) ? 8 : 2);
        size_t room = shared_bytes_per_block(problem.gpu);
        size_t value_size = gk_widened_size(problem.rows.type);
        if (groups > kWarps || !(fit(2, room / 2, value_size) || fit(1, room / 2, value_size))) {
            fit(1, room, value_size);
        }
    }

    bool fit(int wanted_bands, size_t room, size_t value_size) {
        bands = wanted_bands;
        size_t fixed = bands * exchange_bytes + groups * kGroup * value_size;
        size_t stage = bands * kBand * pitch * value_size;
        stages = int(
            std::min<size_t>((room - std::min(room, fixed + kReservedBytes)) / stage, kMostStages));
        bytes = fixed + stages * stage;
        return stages >= 2;
    }
};

template <typename T>
struct alignas(16) Four {
    T value[4];
};

template <typename T>
__device__ const Four<T> &four_at(const T *values) {
    return *reinterpret_cast<const Four<T> *>(values);
}

template <typename Real, typename T>
__device__ void centre_four(Real (&centred)[4], Four<T> stored, Four<T> centre) {
#pragma unroll
    for (int i = 0; i < 4; i++) {
        centred[i] = Real(stored.value[i] - centre.value[i]);
    }
}

// Rows past the end are left as they were, and get no weight.
template <int kGroups, int kBands, typename T>
__device__ void start_copying(const Examples &examples, size_t tile, T *stage, int pitch) {
    constexpr int kWide = 16 / sizeof(T);
    constexpr int kLanes = kClasses / kBands;
    int width = int(examples.rows.width);
    size_t row = tile * kBands * kBand + threadIdx.x / kLanes;
    if (row < examples.rows.count) {
        asm volatile("prefetch.global.L2 [%0];" ::"l"(examples.labels + row));
        const T *source = examples.row<T>(row);
        T *target = stage + threadIdx.x / kLanes * pitch;
        if (width % kWide == 0) {
            int own = threadIdx.x % kLanes * kWide;
            source += own;
            auto address = unsigned(__cvta_generic_to_shared(target + own));
            int left = width - own;
            // Otherwise the compiler works each piece's addresses out afresh.
            asm volatile("" : "+l"(source), "+r"(address), "+r"(left));
            target = static_cast<T *>(__cvta_shared_to_generic(address));
#pragma unroll
            for (int at = 0; at < kGroups * kWarps * kGroup; at += kLanes * kWide) {
                if (at < left) {
                    copy_or_zero<kWide>(target + at, source + at);
                }
            }
        } else {
#pragma unroll 1
            for (int at = threadIdx.x % kLanes; at < width; at += kLanes) {
                copy_or_zero<1>(target + at, source + at);
            }
        }
    }
    __pipeline_commit();
}

// A thread loads all of its share of a row before it widens any, so that it waits only once. The
// row that it will take next is asked for now, so that the wait is only for the cache.
template <int kGroups, int kBands>
__device__ void widen_tile(const Examples &examples, size_t tile, float *stage, int pitch) {
    constexpr int kLanes = kClasses / kBands;
    constexpr int kStep = 4 * kLanes;
    constexpr int kSteps = kGroups * kWarps * kGroup / kStep;
    constexpr int kCacheLineBytes = 128;
    int width = int(examples.rows.width);
    int lane = threadIdx.x % kLanes;
    size_t row = tile * kBands * kBand + threadIdx.x / kLanes;
    size_t next_row = row + size_t(gridDim.x) * kBands * kBand;
    if (row >= examples.rows.count) {
        return;
    }
    asm volatile("prefetch.global.L2 [%0];" ::"l"(examples.labels + row));
    if (next_row < examples.rows.count) {
        auto *next = static_cast<const char *>(examples.row<Compact>(next_row).address());
        auto *end = static_cast<const char *>(examples.row<Compact>(next_row + 1).address());
        for (next += lane * kCacheLineBytes; next < end; next += kLanes * kCacheLineBytes) {
            asm volatile("prefetch.global.L2 [%0];" ::"l"(next));
        }
    }
    float *target = stage + threadIdx.x / kLanes * pitch;
    CompactPointer source = examples.row<Compact>(row);
    if (width % 4 != 0) {
#pragma unroll 4
        for (int at = lane; at < width; at += kLanes) {
            target[at] = source[at];
        }
        return;
    }
    auto widen_row = [&](CompactPointer own) {
        uint2 bits[kSteps];
#pragma unroll
        for (int i = 0; i < kSteps; i++) {
            bits[i] = 4 * lane + i * kStep < width ? own.four_at(i * kStep) : uint2{0, 0};
        }
#pragma unroll
        for (int i = 0; i < kSteps; i++) {
            if (4 * lane + i * kStep < width) {
                *reinterpret_cast<float4 *>(target + 4 * lane + i * kStep) =
                    own.widen_four(bits[i]);
            }
        }
    };
    // Naming the commonest type lets the compiler drop the others' decoding.
    source += 4 * lane;
    if (examples.rows.type == GK_FLOAT16) {
        widen_row({source.address(), GK_FLOAT16});
    } else {
        widen_row(source);
    }
}

template <int kGroups, int kBands, typename Value>
__device__ void fill_stage(const Examples &examples, size_t tile, Wide<Value> *stage, int pitch) {
    if constexpr (kIsCompact<Value>) {
        widen_tile<kGroups, kBands>(examples, tile, stage, pitch);
    } else {
        start_copying<kGroups, kBands>(examples, tile, stage, pitch);
    }
}

// A lane's coefficients for a group, as the left fragments of four steps. The order of the columns
// within a group is free, so each lane takes two runs of four.
template <typename Real>
struct Coefficients {
    Real step[4][4];

    __device__ void load(const Examples &examples, const double *parameters, int group) {
        int pitch = int(examples.pitch);
#pragma unroll
        for (int i = 0; i < 8; i++) {
            int label = fragment_row() + i % 2 * 8;
            int column = group * kGroup + i / 4 * 16 + fragment_depth() * 4 + i / 2 % 2 * 2;
            bool inside = label < int(examples.scores) && column < pitch;
            auto *pair = reinterpret_cast<const double2 *>(parameters + label * pitch + column);
            double2 values = inside ? __ldg(pair) : double2{0, 0};
            step[i / 2][i % 2] = Real(values.x);
            step[i / 2][i % 2 + 2] = Real(values.y);
        }
    }
};

// One group's columns of one band of a stage.
template <typename T>
struct Patch {
    const T *values;
    const T *centre;
    int pitch;
};

template <typename Real, typename T>
__device__ void add_scores(Real (&scores)[2][4], const Coefficients<Real> &coefficients,
                           Patch<T> patch) {
#pragma unroll
    for (int run = 0; run < 2; run++) {
        int column = run * 16 + fragment_depth() * 4;
        Four<T> centre = four_at(patch.centre + column);
        Real values[2][4];
#pragma unroll
        for (int half = 0; half < 2; half++) {
            int row = half * 8 + row_of_slot(fragment_row());
            centre_four(values[half], four_at(patch.values + row * patch.pitch + column), centre);
        }
#pragma unroll
        for (int i = 0; i < 4; i++) {
            multiply_fragments(scores[i % 2], coefficients.step[2 * run + i / 2],
                               values[i % 2][i / 2 * 2], values[i % 2][i / 2 * 2 + 1]);
        }
    }
}

template <typename Real>
__device__ void share_scores(const Real (&scores)[2][4], Exchange<Real> &exchange) {
#pragma unroll
    for (int i = 0; i < 8; i++) {
        exchange.scores[threadIdx.x / kWarp][i / 4 * 8 + 2 * fragment_depth() + i % 2]
                       [fragment_row() + i % 4 / 2 * 8] = scores[i / 4][i % 4];
    }
}

template <typename Real>
__device__ Real whole_score(const Exchange<Real> &exchange, Real intercept) {
    Real halves[2] = {intercept, -0.0F};
#pragma unroll
    for (int warp = 0; warp < kWarps; warp++) {
        halves[warp % 2] += exchange.scores[warp][threadIdx.x / kClasses][threadIdx.x % kClasses];
    }
    return halves[0] + halves[1];
}

// Column n of gradient[i] is column 4n + i of the group.
template <typename Real, typename T>
__device__ void add_gradient(Real (&gradient)[4][4], const Exchange<Real> &exchange,
                             Patch<T> patch) {
    int column = fragment_row() * 4;
    Four<T> centre = four_at(patch.centre + column);
#pragma unroll
    for (int half = 0; half < 2; half++) {
        int row = half * 8 + fragment_depth();
        Real low[4];
        Real high[4];
        centre_four(low, four_at(patch.values + row * patch.pitch + column), centre);
        centre_four(high, four_at(patch.values + (row + 4) * patch.pitch + column), centre);
        Real residuals[4];
#pragma unroll
        for (int i = 0; i < 4; i++) {
            residuals[i] = exchange.residuals[row + i / 2 * 4][fragment_row() + i % 2 * 8];
        }
#pragma unroll
        for (int i = 0; i < 4; i++) {
            multiply_fragments(gradient[i], residuals, low[i], high[i]);
        }
    }
}

// In float32 the tensor cores truncate as they add, so a long sum is not left to them.
template <int kBands, typename Real, typename PatchOfBand>
__device__ void add_tile_gradient(Real (&gradient)[4][4], const Exchange<Real> *exchanges,
                                  PatchOfBand patch) {
    constexpr bool kTruncates = sizeof(Real) == sizeof(float);
    Real of_tile[4][4] = {};
#pragma unroll
    for (int band = 0; band < kBands; band++) {
        add_gradient(kTruncates ? of_tile : gradient, exchanges[band], patch(band));
    }
#pragma unroll
    for (int i = 0; kTruncates && i < 16; i++) {
        gradient[i / 4][i % 4] += of_tile[i / 4][i % 4];
    }
}

template <int kGroups, typename Real>
__device__ void write_part(const Examples &examples, const Real (&gradient)[kGroups][4][4],
                           LaneSoftmax<Real> &softmax, Exchange<Real> &exchange,
                           const Parts &parts) {
    double *part = parts.gradients + blockIdx.x * examples.length();
#pragma unroll
    for (int i = 0; i < kGroups * 16; i++) {
        size_t label = fragment_row() + i % 4 / 2 * 8;
        size_t column = (i / 16 * kWarps + threadIdx.x / kWarp) * kGroup +
                        4 * (2 * fragment_depth() + i % 2) + i / 4 % 4;
        if (label < examples.scores && column < examples.rows.width) {
            part[label * examples.pitch + column] = gradient[i / 16][i / 4 % 4][i % 4];
        }
    }
    softmax.take_logarithms();
    gk_fit fit = fit_of_block({softmax.loss, double(softmax.errors)});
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
template <typename Real, typename Value, int kGroups, int kBands>
__global__ void __launch_bounds__(kThreads, kGroups == 1 ? 2 : 1)
    pass_few(Examples examples, const double *parameters, Layout layout, Parts parts) {
    using T = Wide<Value>;
    constexpr bool kCoefficientsStay = kGroups <= 2;
    constexpr int kTileRows = kBands * kBand;
    extern __shared__ __align__(16) char shared[];
    auto *exchanges = reinterpret_cast<Exchange<Real> *>(shared);
    auto *centre = reinterpret_cast<T *>(exchanges + kBands);
    T *stages = centre + layout.groups * kGroup;
    int stage_size = kTileRows * layout.pitch;
    int warp = __shfl_sync(kWholeWarp, threadIdx.x / kWarp, 0); // so that it is known to be uniform
    int own_row = row_of_slot(threadIdx.x / kClasses);
    int own_class = threadIdx.x % kClasses;

    for (int at = threadIdx.x; at < layout.groups * kGroup; at += kThreads) {
        centre[at] = at < int(examples.rows.width) ? examples.centre_for_rows<T>()[at] : 0;
    }
    __syncthreads();
    // What no row overwrites must come out as 0 once it is centred.
    for (int at = threadIdx.x; at < layout.stages * stage_size; at += kThreads) {
        stages[at] = at % layout.pitch < layout.groups * kGroup ? centre[at % layout.pitch] : 0;
    }
    __syncthreads();
    for (int stage = 0; stage < layout.stages - 1; stage++) {
        fill_stage<kGroups, kBands, Value>(examples, blockIdx.x + size_t(stage) * gridDim.x,
                                           stages + stage * stage_size, layout.pitch);
    }
    Coefficients<Real> coefficients[kCoefficientsStay ? kGroups : 1];
#pragma unroll
    for (int i = 0; i < (kCoefficientsStay ? kGroups : 0); i++) {
        coefficients[i].load(examples, parameters, i * kWarps + warp);
    }
    Real intercept = own_class < int(examples.scores)
                         ? Real(parameters[own_class * examples.pitch + examples.rows.width])
                         : -INFINITY;
    LaneSoftmax<Real> softmax;
    Real gradient[kGroups][4][4] = {};

    int current = 0;
    for (size_t tile = blockIdx.x; tile * kTileRows < examples.rows.count; tile += gridDim.x) {
        __pipeline_wait_prior(layout.stages - 2);
        __syncthreads();
        // These come first, or the softmax would wait for them behind the next tile's rows.
        unsigned labels[kBands];
        double weights[kBands];
#pragma unroll
        for (int band = 0; band < kBands; band++) {
            size_t row = tile * kTileRows + band * kBand + own_row;
            labels[band] = row < examples.rows.count ? __ldg(examples.labels + row) : 0;
            weights[band] = row < examples.rows.count ? gk_logreg_weight(&examples, row) : 0;
        }
        fill_stage<kGroups, kBands, Value>(
            examples, tile + size_t(layout.stages - 1) * gridDim.x,
            stages + (current ? current - 1 : layout.stages - 1) * stage_size, layout.pitch);
        auto patch = [&, stage = stages + current * stage_size](int band, int group) {
            return Patch<T>{stage + band * kBand * layout.pitch + group * kGroup,
                            centre + group * kGroup, layout.pitch};
        };
        current = current + 1 < layout.stages ? current + 1 : 0;

#pragma unroll
        for (int band = 0; band < kBands; band++) {
            Real scores[2][4] = {};
#pragma unroll
            for (int i = 0; i < kGroups; i++) {
                if (int group = i * kWarps + warp; group < layout.groups) {
                    if (!kCoefficientsStay) {
                        coefficients[0].load(examples, parameters, group);
                    }
                    add_scores(scores, coefficients[kCoefficientsStay ? i : 0], patch(band, group));
                }
            }
            share_scores(scores, exchanges[band]);
        }
        __syncthreads();

        Real residuals[kBands];
#pragma unroll
        for (int band = 0; band < kBands; band++) {
            residuals[band] = softmax.residual(whole_score(exchanges[band], intercept),
                                               labels[band], Real(weights[band]));
        }
#pragma unroll
        for (int band = 0; band < kBands; band++) {
            exchanges[band].residuals[own_row][own_class] = residuals[band];
        }
        __syncthreads();

#pragma unroll
        for (int i = 0; i < kGroups; i++) {
            if (int group = i * kWarps + warp; group < layout.groups) {
                add_tile_gradient<kBands>(gradient[i], exchanges,
                                          [&](int band) { return patch(band, group); });
            }
        }
        if (softmax.turn == kClasses) {
            softmax.take_logarithms();
        }
    }
    write_part(examples, gradient, softmax, exchanges[0], parts);
}

template <typename Real>
class FewClassPass final : public Pass {
  public:
    FewClassPass(Arena &arena, const Examples &examples)
        : examples_(examples), layout_(examples, sizeof(Exchange<Real>)) {
        constexpr size_t kTilesPerBlock = 128;
        size_t tiles = ceil_div(examples.rows.count, layout_.bands * kBand);
        size_t wave = kNominalProcessors * (layout_.groups <= kWarps ? 2 : 1);
        size_t blocks =
            std::min(tiles, wave * std::clamp<size_t>(tiles / wave / kTilesPerBlock, 1, 4));
        parts_ = Parts(arena, examples, blocks, blocks);
        with_value_type(examples.rows.type, [&](auto stored) {
            using T = decltype(stored);
            kernel_ = layout_.bands == 2             ? pass_few<Real, T, 1, 2>
                      : layout_.groups <= kWarps     ? pass_few<Real, T, 1, 1>
                      : layout_.groups <= 2 * kWarps ? pass_few<Real, T, 2, 1>
                                                     : pass_few<Real, T, 4, 1>;
        });
    }

    gk_fit evaluate(gk_precision, const double *parameters, double *gradient) override {
        launch_with_shared(kernel_, unsigned(parts_.fit_count), kThreads, layout_.bytes, examples_,
                           parameters, layout_, parts_);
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
           Layout(problem, sizeof(Exchange<double>)).stages >= 2;
}

std::unique_ptr<Pass> make_few_class_pass(Arena &arena, const Examples &examples) {
    return std::make_unique<FewClassPass<double>>(arena, examples);
}

bool tf32_pass_takes(const gk_logreg_problem &problem) {
    auto suits_float32 = [](double size) {
        return size == 0 || (size > 0x1p-40 && size < 0x1p40);
    };
    return problem.classes > 2 && few_class_pass_takes(problem) &&
           capability(problem.gpu) >= kOldestTf32Capability && suits_float32(problem.heaviest) &&
           std::all_of(problem.reach, problem.reach + problem.rows.width, suits_float32);
}

std::unique_ptr<Pass> make_tf32_pass(Arena &arena, const Examples &examples) {
    return std::make_unique<FewClassPass<float>>(arena, examples);
}

} // namespace gk
