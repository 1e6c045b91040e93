// Loss and gradient for two classes in one float64 pass. A warp holds a few whole rows in
// registers, with the columns dealt to its lanes, from their scores to their part in the gradient.
#include "kernels/cuda/logreg/logreg.cuh"

namespace gk {
namespace {

// Leaves the warp's sum of partial[lane / (kWarp / kRows)] in partial[0]. Each exchange halves the
// rows that a lane still cares about, which takes far fewer shuffles than summing each row alone.
template <int kRows, int kLeft = kRows>
__device__ void sum_rows_over_lanes(double (&partial)[kRows]) {
    if constexpr (kLeft == 1) {
        partial[0] = sum_over_lanes<kWarp / kRows>(partial[0]);
    } else {
        constexpr int kHalf = kLeft / 2;
        constexpr int kGap = kWarp / kRows * kHalf;
        bool is_upper = threadIdx.x & kGap;
#pragma unroll
        for (int row = 0; row < kHalf; row++) {
            double kept = is_upper ? partial[row + kHalf] : partial[row];
            double given = is_upper ? partial[row] : partial[row + kHalf];
            partial[row] = kept + __shfl_xor_sync(kWholeWarp, given, kGap);
        }
        sum_rows_over_lanes<kRows, kHalf>(partial);
    }
}

// Keeps a value that will not be read again from pushing others out of the cache.
template <typename T>
__device__ T read_once(const T *values, int index, bool is_inside) {
    return is_inside ? __ldcs(values + index) : T(0);
}

__device__ float read_once(CompactPointer values, int index, bool is_inside) {
    return values.at_or_zero(index, is_inside);
}

template <int kColumns>
constexpr int kRowsAtOnce = kColumns == 1 ? 16 : kWarp / kColumns;

// kColumns is a lane's share.
template <typename T, int kColumns>
__global__ void __launch_bounds__(kThreads, kColumns < 32 ? 2 : 1)
    pass_binary(Examples examples, const double *parameters, Parts parts) {
    constexpr int kRows = kRowsAtOnce<kColumns>;
    constexpr int kLanesPerRow = kWarp / kRows;
    __shared__ double coefficients[kColumns * kWarp];
    __shared__ Wide<T> centre[kColumns * kWarp];
    int width = int(examples.rows.width);
    size_t count = examples.rows.count;
    int lane = threadIdx.x % kWarp;
    for (int column = threadIdx.x; column < kColumns * kWarp; column += kThreads) {
        coefficients[column] = column < width ? parameters[column] : 0;
        centre[column] = column < width ? examples.centre_for_rows<T>()[column] : 0;
    }
    double intercept = parameters[width];
    __syncthreads();

    double gradient[kColumns] = {};
    double intercept_gradient = 0;
    gk_fit fit = {0, 0};
    for (size_t first = (size_t(blockIdx.x) * kWarps + threadIdx.x / kWarp) * kRows; first < count;
         first += size_t(gridDim.x) * kWarps * kRows) {
        int rows = int(min(count - first, size_t(kRows)));
        Stored<T> source = examples.row<T>(first) + lane;
        Wide<T> stored[kRows][kColumns];
#pragma unroll
        for (int i = 0; i < kRows * kColumns; i++) {
            int row = i / kColumns;
            int offset = i % kColumns * kWarp;
            bool inside = row < rows && offset + lane < width;
            stored[row][i % kColumns] = read_once(source, row * width + offset, inside);
        }
        bool is_real = lane / kLanesPerRow < rows;
        size_t own_row = first + (is_real ? lane / kLanesPerRow : 0);
        bool is_second = examples.labels[own_row] == 1;
        double weight = gk_logreg_weight(&examples, own_row);

        double values[kRows][kColumns];
        double scores[kRows] = {};
#pragma unroll
        for (int column = 0; column < kColumns; column++) {
            // Volatile, or the compiler would keep these in registers that the rows need.
            Wide<T> own_centre = static_cast<volatile Wide<T> *>(centre)[column * kWarp + lane];
            double coefficient =
                static_cast<volatile double *>(coefficients)[column * kWarp + lane];
#pragma unroll
            for (int row = 0; row < kRows; row++) {
                values[row][column] = stored[row][column] - own_centre;
                scores[row] = fma(values[row][column], coefficient, scores[row]);
            }
        }
        sum_rows_over_lanes(scores);
        double residual = is_real ? scores[0] + intercept : 0;
        gk_fit own = gk_sigmoid_residual(&residual, is_second, is_real ? weight : 0);
        if (lane % kLanesPerRow == 0) {
            gk_fit_add(&fit, own);
            intercept_gradient += residual;
        }
#pragma unroll
        for (int row = 0; row < kRows; row++) {
            double factor = __shfl_sync(kWholeWarp, residual, row * kLanesPerRow);
#pragma unroll
            for (int column = 0; column < kColumns; column++) {
                gradient[column] = fma(factor, values[row][column], gradient[column]);
            }
        }
    }

    double *sums = coefficients;
    for (int warp = 0; warp < kWarps; warp++) {
        __syncthreads();
#pragma unroll
        for (int column = 0; column < kColumns; column++) {
            if (warp == threadIdx.x / kWarp) {
                double &sum = sums[column * kWarp + lane];
                sum = gradient[column] + (warp > 0 ? sum : 0);
            }
        }
    }
    __syncthreads();
    double *part = parts.gradients + blockIdx.x * examples.pitch;
    for (int column = threadIdx.x; column < width; column += kThreads) {
        part[column] = sums[column];
    }
    intercept_gradient = sum_over_block(intercept_gradient);
    fit = fit_of_block(fit);
    if (threadIdx.x == 0) {
        part[width] = intercept_gradient;
        parts.fits[blockIdx.x] = fit;
    }
}

class BinaryPass final : public Pass {
  public:
    BinaryPass(Arena &arena, const Examples &examples) : examples_(examples) {
        constexpr size_t kValuesPerBlock = 1 << 15;
        size_t values = examples.rows.count * round_up(examples.rows.width, kWarp);
        size_t blocks = std::min(ceil_div(values, kValuesPerBlock), 8 * kNominalProcessors);
        parts_ = Parts(arena, examples, blocks, blocks);
    }

    gk_fit evaluate(gk_precision, const double *parameters, double *gradient) override {
        with_value_type(examples_.rows.type,
                        [&](auto stored) { run<decltype(stored)>(parameters); });
        return parts_.sum(examples_, gradient);
    }

  private:
    template <typename T, int kColumns = 1>
    void run(const double *parameters) {
        if constexpr (kColumns * kWarp < kFusedMostWidth) {
            if (examples_.rows.width > kColumns * kWarp) {
                return run<T, 2 * kColumns>(parameters);
            }
        }
        launch(pass_binary<T, kColumns>, unsigned(parts_.fit_count), kThreads, examples_,
               parameters, parts_);
    }

    Examples examples_;
    Parts parts_;
};

} // namespace

std::unique_ptr<Pass> make_binary_pass(Arena &arena, const Examples &examples) {
    return std::make_unique<BinaryPass>(arena, examples);
}

} // namespace gk
