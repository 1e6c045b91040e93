// Loss and gradient in float64 for any shape: scores, residuals and gradient, for a chunk of the
// rows at a time.
#include "kernels/cuda/logreg/logreg.cuh"
#include "kernels/cuda/logreg/product_f64.cuh"

#include <cuda_pipeline_primitives.h>

namespace gk {
namespace {

constexpr int kResidualWarps = 4;
constexpr int kResidualThreads = kResidualWarps * kWarp;
constexpr size_t kLeastSliceDepth = 256;
constexpr size_t kChunkScores = size_t(1) << 26;

// A warp goes over a row's scores three times, so it takes them to shared memory if they fit.
__device__ gk_fit residuals_of_row(double *scores, unsigned classes, unsigned label,
                                   double weight) {
    constexpr unsigned kMostHeld = 1024;
    __shared__ double copies[kResidualWarps][kMostHeld];
    if (classes > kMostHeld) {
        return residuals_by_warp(scores, classes, label, weight);
    }
    double *copy = copies[threadIdx.x / kWarp];
    for (unsigned at = threadIdx.x % kWarp; at < classes; at += kWarp) {
        __pipeline_memcpy_async(copy + at, scores + at, sizeof(double));
    }
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncwarp();
    gk_fit fit = residuals_by_warp(copy, classes, label, weight);
    for (unsigned at = threadIdx.x % kWarp; at < classes; at += kWarp) {
        scores[at] = copy[at];
    }
    return fit;
}

__global__ void __launch_bounds__(kResidualThreads, 6)
    make_residuals(Examples examples, size_t first, size_t count, double *scores, gk_fit *fits) {
    size_t thread = size_t(blockIdx.x) * kResidualThreads + threadIdx.x;
    size_t threads = size_t(gridDim.x) * kResidualThreads;
    gk_fit fit = {0, 0};
    if (examples.classes == 2) {
        for (size_t row = thread; row < count; row += threads) {
            gk_fit_add(&fit, gk_sigmoid_residual(scores + row, examples.labels[first + row] == 1,
                                                 gk_logreg_weight(&examples, first + row)));
        }
    } else {
        for (size_t row = thread / kWarp; row < count; row += threads / kWarp) {
            gk_fit_add(&fit,
                       residuals_of_row(scores + row * examples.scores, unsigned(examples.classes),
                                        examples.labels[first + row],
                                        gk_logreg_weight(&examples, first + row)));
        }
    }
    fit = fit_of_block(fit);
    if (threadIdx.x == 0) {
        gk_fit_add(&fits[blockIdx.x], fit);
    }
}

// The product reads its left factor fastest with the depth across the rows.
__global__ void __launch_bounds__(kResidualThreads)
    transpose(Examples examples, const double *parameters, size_t pitch, double *by_column) {
    size_t at = size_t(blockIdx.x) * kResidualThreads + threadIdx.x;
    if (at < examples.length()) {
        size_t score = at % examples.scores;
        size_t column = at / examples.scores;
        by_column[column * pitch + score] = parameters[score * examples.pitch + column];
    }
}

class DirectPass final : public Pass {
  public:
    DirectPass(Arena &arena, const Examples &examples) : examples_(examples) {
        size_t rows = examples.rows.count;
        chunk_rows_ =
            ceil_div(rows, ceil_div(rows, std::max<size_t>(kChunkScores / examples.scores, 1)));
        by_column_pitch_ = round_up(examples.scores, 2);
        by_column_ = arena.take<double>(examples.pitch * by_column_pitch_);
        scores_ = arena.take<double>(chunk_rows_ * examples.scores);
        // Few, wide rows would leave most of the card idle.
        score_slices_ =
            std::min(4 * kNominalProcessors / product_tiles(examples.scores, chunk_rows_),
                     examples.rows.width / kLeastSliceDepth);
        score_parts_ = score_slices_ > 1
                           ? arena.take<double>(score_slices_ * chunk_rows_ * examples.scores)
                           : nullptr;
        parts_ = Parts(arena, examples,
                       slices_for_transposed(examples.rows.width, examples.scores, chunk_rows_),
                       std::min(ceil_div(chunk_rows_, kResidualWarps), 12 * kNominalProcessors));
    }

    gk_fit evaluate(gk_precision, const double *parameters, double *gradient) override {
        launch(transpose, unsigned(ceil_div(examples_.length(), kResidualThreads)),
               kResidualThreads, examples_, parameters, by_column_pitch_, by_column_);
        fill_bytes(parts_.fits, parts_.fit_count, 0);
        for (size_t first = 0; first < examples_.rows.count; first += chunk_rows_) {
            add_chunk(first, gradient != nullptr);
        }
        return parts_.sum(examples_, gradient);
    }

  private:
    void add_chunk(size_t first, bool with_gradient) {
        size_t count = std::min(chunk_rows_, examples_.rows.count - first);
        size_t width = examples_.rows.width;
        size_t scores = examples_.scores;
        multiply_rows(examples_, first, by_column_, by_column_pitch_,
                      {score_parts_ ? score_parts_ : scores_, scores, count, 1, scores, false,
                       std::max<size_t>(score_slices_, 1), count * scores});
        if (score_parts_) {
            sum_parts(score_parts_, score_slices_, count * scores, scores_);
        }
        launch(make_residuals, unsigned(parts_.fit_count), kResidualThreads, examples_, first,
               count, scores_, parts_.fits);
        if (with_gradient) {
            multiply_rows_transposed(examples_, first, count, scores_,
                                     {parts_.gradients, scores, width + 1, examples_.pitch, 1,
                                      first > 0, parts_.gradient_count, examples_.length()});
        }
    }

    Examples examples_;
    size_t chunk_rows_;
    size_t by_column_pitch_;
    double *by_column_; // the parameters
    double *scores_;
    size_t score_slices_;
    double *score_parts_; // null for one slice
    Parts parts_;
};

} // namespace

void multiply_rows(const Examples &examples, size_t first, const double *by_column, size_t pitch,
                   const ProductSums &sums) {
    size_t width = examples.rows.width;
    with_value_type(examples.rows.type, [&](auto stored) {
        using T = decltype(stored);
        multiply_in_float64(
            examples.gpu, Factor<double, Depth::kAcrossRows>{by_column, pitch, width + 1, sums.m},
            Factor<T, Depth::kAlongRows, true>{examples.row<T>(first), width, sums.n, width,
                                               examples.centre_for_rows<T>()},
            width + 1, sums);
    });
}

void multiply_rows_transposed(const Examples &examples, size_t first, size_t count,
                              const double *by_row, const ProductSums &sums) {
    size_t width = examples.rows.width;
    with_value_type(examples.rows.type, [&](auto stored) {
        using T = decltype(stored);
        multiply_in_float64(
            examples.gpu, Factor<double, Depth::kAcrossRows>{by_row, sums.m, count, sums.m},
            Factor<T, Depth::kAcrossRows, true>{examples.row<T>(first), width, count, width,
                                                examples.centre_for_rows<T>()},
            count, sums);
    });
}

size_t slices_for_transposed(size_t width, size_t scores, size_t count) {
    return gk_clamp(8 * kNominalProcessors / product_tiles(scores, width + 1), 1,
                    count / kLeastSliceDepth);
}

std::unique_ptr<Pass> make_direct_pass(Arena &arena, const Examples &examples) {
    return std::make_unique<DirectPass>(arena, examples);
}

} // namespace gk
