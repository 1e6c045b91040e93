// Loss and gradient for many classes on the float16 tensor cores. For each chunk of rows, one sweep
// leaves the odds of every class, which are then scaled to residuals, and a second sweep multiplies
// the residuals with the rows.
#include "kernels/cuda/logreg/logreg_planes.cuh"

#include <cmath>

namespace gk {
namespace {

constexpr int kLaneRows = kThreads / kWarp; // 16 bytes of one class's odds

// Float32 sums lose too much over longer spans. It is no power of two, so that successive
// spans fall in different sets of the cache.
constexpr size_t kLongestSpan = 31 * kThreads;
constexpr size_t kChunkValues = size_t(1) << 28;

struct alignas(16) EightHalves {
    __half2 pairs[kLaneRows / 2];
};

template <bool kWithRemainder>
__device__ void scale_odds(const Odds &odds, size_t offset, unsigned tile, const float *factors) {
    constexpr int kInFlight = 4;
    float2 own[kLaneRows / 2];
#pragma unroll
    for (int i = 0; i < kLaneRows / 2; i++) {
        own[i] = reinterpret_cast<const float2 *>(factors)[threadIdx.x % kWarp * kLaneRows / 2 + i];
    }
    unsigned end = min(odds.classes, (tile + 1) * kTileColumns);
    for (unsigned first = tile * kTileColumns + threadIdx.x / kWarp; first < end;
         first += kInFlight * kWarps) {
        auto eight_of = [&](__half *plane, int i) -> EightHalves & {
            size_t at = offset + size_t(first + i * kWarps) * odds.span;
            return reinterpret_cast<EightHalves *>(plane + at)[threadIdx.x % kWarp];
        };
        EightHalves rounded[kInFlight] = {};
        EightHalves remainder[kInFlight] = {};
#pragma unroll
        for (int i = 0; i < kInFlight; i++) {
            if (first + i * kWarps < end) {
                rounded[i] = eight_of(odds.rounded, i);
                remainder[i] = kWithRemainder ? eight_of(odds.remainder, i) : remainder[i];
            }
        }
#pragma unroll
        for (int i = 0; i < kInFlight; i++) {
#pragma unroll
            for (int pair = 0; pair < kLaneRows / 2; pair++) {
                float2 value = __half22float2(rounded[i].pairs[pair]);
                if (kWithRemainder) {
                    float2 rest = __half22float2(remainder[i].pairs[pair]);
                    value = {value.x + rest.x, value.y + rest.y};
                }
                value = {value.x * own[pair].x, value.y * own[pair].y};
                rounded[i].pairs[pair] = __float22half2_rn(value);
                float2 back = __half22float2(rounded[i].pairs[pair]);
                remainder[i].pairs[pair] = __floats2half2_rn(value.x - back.x, value.y - back.y);
            }
            if (first + i * kWarps < end) {
                eight_of(odds.rounded, i) = rounded[i];
                if (kWithRemainder) {
                    eight_of(odds.remainder, i) = remainder[i];
                }
            }
        }
    }
}

// The softmax of a thread's row, put together from its tiles. The whole block must make one.
struct RowSoftmax {
    const Odds &odds;
    size_t rows = size_t(gridDim.x) * kThreads;
    size_t row = thread_index();
    unsigned tiles = unsigned(ceil_div(odds.classes, kTileColumns));
    float sharpness = *odds.sharpness;
    bool is_real = row < odds.real_rows;
    float top = -INFINITY;
    float total = 0;
    float share;     // the row's weight, of the heaviest
    float shortfall; // of the label's score, in bits

    __device__ RowSoftmax(const Odds &stored, const double *weights, double heaviest, gk_fit *fits)
        : odds(stored) {
#pragma unroll 8
        for (unsigned tile = 0; tile < tiles; tile++) {
            top = fmaxf(top, odds.tiles[tile * rows + row].top);
        }
#pragma unroll 8
        for (unsigned tile = 0; tile < tiles; tile++) {
            total += odds.tiles[tile * rows + row].sum * odds_of_top(tile);
        }
        total *= exp2f(-odds.scale_bits);
        double weight = !is_real ? 0 : weights ? weights[row] : 1;
        share = float(weight / heaviest);
        shortfall = (top - odds.label_scores[row]) * sharpness;
        gk_fit fit = fit_of_block({weight * M_LN2 * (double(log2f(total)) + shortfall),
                                   weight > 0 && shortfall > 0 ? 1.0 : 0.0});
        if (threadIdx.x == 0) {
            fits[blockIdx.x] = fit;
        }
    }

    __device__ float odds_of_top(unsigned tile) const {
        return exp2f((odds.tiles[tile * rows + row].top - top) * sharpness);
    }

    __device__ float label_residual() const {
        return exp2f(-shortfall) / total - 1;
    }

    __device__ size_t place_of(size_t label) const {
        return (row / odds.span * odds.padded_classes + label) * odds.span + row % odds.span;
    }
};

// Scales the odds in place. Residuals are stored times kHalfScale / heaviest.
template <bool kWithRemainder>
__global__ void __launch_bounds__(kThreads)
    make_residuals(Odds odds, const double *weights, double heaviest, gk_fit *fits) {
    __shared__ __align__(8) float factors[kThreads];
    RowSoftmax softmax(odds, weights, heaviest, fits);
    for (unsigned tile = 0; tile < softmax.tiles; tile++) {
        factors[threadIdx.x] = softmax.share / softmax.total * softmax.odds_of_top(tile);
        __syncthreads();
        scale_odds<kWithRemainder>(odds, softmax.place_of(0) - threadIdx.x, tile, factors);
        __syncthreads();
    }
    if (softmax.is_real) {
        size_t at = softmax.place_of(odds.labels[softmax.row]);
        float residual = softmax.label_residual() * softmax.share * kHalfScale;
        __half rounded = odds.rounded[at] = __float2half_rn(residual);
        if (kWithRemainder) {
            odds.remainder[at] = __float2half_rn(residual - __half2float(rounded));
        }
    }
}

// Leaves factors that make the same residuals out of odds that were stored times 1. The label's
// residual has to share its tile's factor and fit float16, so that factor has a floor. What the
// floor adds to the tile's other classes is less than the label's own rounding. Rows of under
// 2^-13 of the heaviest weight lose digits, which the finer passes restore.
__global__ void __launch_bounds__(kThreads)
    make_factors(Odds odds, const double *weights, double heaviest, gk_fit *fits,
                 OddsFactors factors) {
    constexpr float kLeastProbability = 0x1p-15F;
    RowSoftmax softmax(odds, weights, heaviest, fits);
    unsigned label = softmax.is_real ? odds.labels[softmax.row] : 0;
    for (unsigned tile = 0; tile < softmax.tiles; tile++) {
        float probability = softmax.odds_of_top(tile) / softmax.total;
        if (tile == label / kTileColumns) {
            probability = fmaxf(probability, kLeastProbability);
            odds.rounded[softmax.place_of(label)] =
                __float2half_rn(softmax.label_residual() / probability);
        }
        factors.values[tile * factors.pitch + factor_slot(softmax.row)] =
            __float2half_rn(probability * softmax.share * kHalfScale);
    }
}

__global__ void __launch_bounds__(kThreads)
    add_batches(Examples examples, PlaneShape shape, const float *scores, size_t batches,
                bool is_first, double *gradient) {
    size_t at = thread_index();
    size_t label = at / examples.pitch;
    size_t column = at % examples.pitch;
    if (label >= examples.classes) {
        return;
    }
    double sum = 0;
    if (column <= examples.rows.width) {
#pragma unroll 16
        for (size_t batch = 0; batch < batches; batch++) {
            sum -= scores[(batch * examples.classes + label) * shape.padded_columns + column];
        }
        sum = sum * (examples.heaviest / kHalfScale) / shape.column_scales[column];
    }
    gradient[at] = is_first ? sum : gradient[at] + sum;
}

class TensorPass final : public Pass {
  public:
    TensorPass(Arena &arena, const Examples &examples, TensorCores cores) : examples_(examples) {
        size_t width = examples.rows.width;
        shape_.span = std::min(round_up(ceil_div(examples.rows.count, 16), kThreads), kLongestSpan);
        shape_.row_pitch = round_up(width, 8);
        shape_.padded_columns = round_up(width + 1, kTileColumns);
        shape_.column_scales = copy_column_scales(arena);
        shape_.cores = cores;
        batches_ = ceil_div(examples.rows.count, shape_.span);
        padded_classes_ = round_up(examples.classes, kSweepBlockRows);
        size_t batch_values =
            std::max({padded_classes_ * shape_.span, shape_.padded_columns * shape_.span,
                      examples.classes * shape_.padded_columns});
        chunk_batches_ = std::clamp<size_t>(kChunkValues / batch_values, 1, batches_);

        size_t chunk_rows = chunk_batches_ * shape_.span;
        size_t tiles = ceil_div(examples.classes, kTileColumns);
        rounded_ = take_row_planes(arena, batches_);
        remainder_ = take_row_planes(arena, chunk_batches_);
        weights_ = {arena.take<__half>(examples.classes * shape_.row_pitch),
                    arena.take<__half>(examples.classes * shape_.row_pitch),
                    arena.take<float>(tiles * kTileColumns), arena.take<float>(1),
                    arena.take<unsigned long long>(1)};
        odds_.sharpness = weights_.sharpness;
        odds_.classes = unsigned(examples.classes);
        odds_.padded_classes = unsigned(padded_classes_);
        odds_.span = unsigned(shape_.span);
        odds_.rounded = take_zeros<__half>(arena, padded_classes_ * chunk_rows);
        odds_.remainder = take_zeros<__half>(arena, padded_classes_ * chunk_rows);
        odds_.tiles = arena.take<TileOdds>(tiles * chunk_rows);
        odds_.label_scores = arena.take<float>(chunk_rows);
        batch_scores_ =
            arena.take<float>(chunk_batches_ * examples.classes * shape_.padded_columns);
        no_bias_ = take_zeros<float>(arena, chunk_batches_ * shape_.padded_columns);
        factors_ = {take_zeros<__half>(arena, padded_classes_ / kTileColumns * chunk_rows),
                    chunk_rows};
        parts_ = Parts(arena, examples, 0, batches_ * shape_.span / kThreads);
    }

    gk_fit evaluate(gk_precision precision, const double *parameters, double *gradient) override {
        if (!has_rows_) {
            make_row_planes(examples_, shape_, Plane::kRounded, 0, batches_, rounded_);
            has_rows_ = true;
        }
        make_weight_planes(examples_, shape_, parameters, weights_);
        for (size_t first = 0; first < batches_; first += chunk_batches_) {
            Chunk chunk = {first, std::min(chunk_batches_, batches_ - first), precision == GK_FINE};
            if (chunk.is_fine) {
                make_row_planes(examples_, shape_, Plane::kRemainder, first, chunk.batches,
                                remainder_);
            }
            find_residuals(chunk);
            if (gradient) {
                add_gradient(chunk, gradient);
            }
        }
        return parts_.sum(examples_, nullptr);
    }

  private:
    struct Chunk {
        size_t first_batch;
        size_t batches;
        bool is_fine;
    };

    bool scales_in_sweep(Chunk chunk) const {
        return !chunk.is_fine && shape_.cores == TensorCores::kHopper;
    }

    RowPlanes take_row_planes(Arena &arena, size_t batches) const {
        return {arena.take<__half>(batches * shape_.span * shape_.row_pitch),
                take_zeros<__half>(arena, batches * shape_.span * shape_.padded_columns)};
    }

    const double *copy_column_scales(Arena &arena) const {
        std::vector<double> scales(shape_.padded_columns, 1);
        for (size_t column = 0; column < examples_.rows.width; column++) {
            if (double reach = examples_.reach[column]; reach > 0) {
                scales[column] =
                    std::ldexp(double(kHalfScale), -std::max(std::ilogb(reach), -1000));
            }
        }
        return arena.copy_of(scales.data(), scales.size());
    }

    void find_residuals(Chunk chunk) const {
        size_t first_row = chunk.first_batch * shape_.span;
        size_t rows = chunk.batches * shape_.span;
        size_t pitch = shape_.row_pitch;
        Sweep sweep = {{rounded_.by_row + first_row * pitch, nullptr, nullptr, rows, pitch},
                       {weights_.rounded, nullptr, nullptr, examples_.classes, pitch},
                       weights_.bias,
                       choose_splits(examples_.gpu, rows, examples_.classes,
                                     chunk.is_fine ? 2 * pitch : pitch, 1, 16)};
        Odds odds = odds_;
        odds.scale_bits = scales_in_sweep(chunk) ? 0 : kHalfScaleBits;
        odds.labels = examples_.labels + first_row;
        odds.real_rows = examples_.rows.count - first_row;
        if (chunk.is_fine) {
            sweep.row_remainders = remainder_.by_row;
            sweep.column_remainders = weights_.remainder;
        } else {
            odds.remainder = nullptr;
        }
        run_sweep(examples_.gpu, shape_.cores, sweep, odds);
        auto blocks = unsigned(rows / kThreads);
        const double *weights = examples_.weights ? examples_.weights + first_row : nullptr;
        gk_fit *fits = parts_.fits + first_row / kThreads;
        if (scales_in_sweep(chunk)) {
            launch(make_factors, blocks, kThreads, odds, weights, examples_.heaviest, fits,
                   factors_);
        } else {
            launch(chunk.is_fine ? make_residuals<true> : make_residuals<false>, blocks, kThreads,
                   odds, weights, examples_.heaviest, fits);
        }
    }

    void add_gradient(Chunk chunk, double *gradient) const {
        size_t columns = shape_.padded_columns;
        size_t span = shape_.span;
        auto tiles = unsigned(columns / kTileColumns);
        Sweep sweep = {{odds_.rounded, nullptr, nullptr, chunk.batches * padded_classes_, span},
                       {rounded_.by_column + chunk.first_batch * columns * span, nullptr, nullptr,
                        chunk.batches * columns, span},
                       no_bias_,
                       tiles};
        sweep.batch_rows = unsigned(padded_classes_);
        sweep.batch_tiles = tiles;
        if (chunk.is_fine) {
            sweep.row_remainders = odds_.remainder;
            sweep.column_remainders = remainder_.by_column;
        }
        BatchScores out = {batch_scores_, odds_.classes};
        if (scales_in_sweep(chunk)) {
            sweep.unused_tiles = examples_.rows.width % kTileColumns == 0;
            sweep.splits -= sweep.unused_tiles;
            sweep_scaled_odds(examples_.gpu, sweep, factors_, out);
        } else {
            run_sweep(examples_.gpu, shape_.cores, sweep, out);
        }
        launch(add_batches, grid_of(examples_.length()), kThreads, examples_, shape_, batch_scores_,
               chunk.batches, chunk.first_batch == 0, gradient);
    }

    Examples examples_;
    PlaneShape shape_ = {};
    size_t batches_;
    size_t chunk_batches_;
    size_t padded_classes_;
    bool has_rows_ = false;
    RowPlanes rounded_;
    RowPlanes remainder_; // of the chunk in hand
    WeightPlanes weights_;
    Odds odds_ = {};
    OddsFactors factors_;
    float *batch_scores_;
    float *no_bias_;
    Parts parts_;
};

} // namespace

std::unique_ptr<Pass> make_tensor_pass(Arena &arena, const Examples &examples, TensorCores cores) {
    return std::make_unique<TensorPass>(arena, examples, cores);
}

} // namespace gk
