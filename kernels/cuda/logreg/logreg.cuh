// What the passes of logistic regression on the card share.
#pragma once

#include "kernels/cuda/runtime/ordered_sum.cuh"
#include "kernels/cuda/screen/screen.cuh"
#include "kernels/logreg.h"

#include <memory>

namespace gk {

// A centre goes on with -1, which makes the intercept's column of ones out of padding, and then
// with zeros to this size.
inline size_t padded_centre_size(size_t width) {
    return round_up(width + 1, 128) + 16;
}

// The problem with its arrays on the card, but for `reach`.
struct Examples : gk_logreg_problem {
    const void *stored_centre; // in the rows' Wide type, for the passes that read them as stored
    size_t scores;
    size_t pitch;

    __host__ __device__ size_t length() const {
        return scores * pitch;
    }

    template <typename T>
    __host__ __device__ Stored<T> row(size_t number) const {
        return stored_values<T>(rows) + number * rows.width;
    }

    template <typename T>
    __host__ __device__ const Wide<T> *centre_for_rows() const {
        return static_cast<const Wide<T> *>(stored_centre);
    }
};

// Copies the rows and the centre, but not the labels and weights.
Examples copy_rows(Arena &arena, const gk_logreg_problem &problem);

// For rows that float32 holds: sets their `stored_centre`, and returns what it leaves of each
// column's centre, which is given on the host.
std::vector<double> centre_in_float32(Arena &arena, Examples &examples, const double *centre);

// Float64 products with the centred rows from `first` on, and a 1 for the intercept. Either way m
// counts the scores. The first takes a vector by column with that pitch, and has a sum for each of
// n rows. The second takes one by row with no padding, and has a sum for each column.
struct ProductSums;
void multiply_rows(const Examples &examples, size_t first, const double *by_column, size_t pitch,
                   const ProductSums &sums);
void multiply_rows_transposed(const Examples &examples, size_t first, size_t count,
                              const double *by_row, const ProductSums &sums);

// How many slices of so many rows the second needs to fill the card.
size_t slices_for_transposed(size_t width, size_t scores, size_t count);

// Grids set the order of sums, so they are sized for this many multiprocessors, however many a card
// has or lends.
constexpr size_t kNominalProcessors = 132;

// Each block of a pass leaves its own gradient and fit, to be summed in order.
struct Parts {
    double *gradients = nullptr; // whose padding stays zero
    gk_fit *fits = nullptr;      // the last is for their sum
    size_t gradient_count = 0;
    size_t fit_count = 0;

    Parts() = default;
    Parts(Arena &arena, const Examples &examples, size_t gradient_parts, size_t fit_parts);

    // `gradient` may be null.
    gk_fit sum(const Examples &examples, double *gradient) const;
};

// Every thread must call it.
__device__ inline gk_fit fit_of_block(gk_fit own) {
    double loss = sum_over_block(own.loss);
    return {loss, sum_over_block(own.errors)};
}

class Pass {
  public:
    virtual ~Pass() = default;
    virtual gk_fit evaluate(gk_precision precision, const double *parameters, double *gradient) = 0;
};

// These leave the arena exhausted if the card is full.

constexpr size_t kFusedMostWidth = 1024;
std::unique_ptr<Pass> make_binary_pass(Arena &arena, const Examples &examples);

bool few_class_pass_takes(const gk_logreg_problem &problem);
std::unique_ptr<Pass> make_few_class_pass(Arena &arena, const Examples &examples);

// The same pass for GK_FINE.
bool tf32_pass_takes(const gk_logreg_problem &problem);
std::unique_ptr<Pass> make_tf32_pass(Arena &arena, const Examples &examples);

std::unique_ptr<Pass> make_direct_pass(Arena &arena, const Examples &examples);

// One of the above, for rows that float32 holds.
using PassMaker = std::unique_ptr<Pass>(Arena &arena, const Examples &examples);
std::unique_ptr<Pass> make_recentred_pass(Arena &arena, const Examples &examples,
                                          const double *host_centre, PassMaker *make);

// For GK_ROUGH and GK_FINE alone.
std::unique_ptr<Pass> make_tensor_pass(Arena &arena, const Examples &examples, TensorCores cores);

struct EpochSpace {
    double *replicas = nullptr;
    double *residuals = nullptr; // of each replica's batch
    size_t *rows = nullptr;

    EpochSpace() = default;
    EpochSpace(Arena &arena, const Examples &examples);
};

void run_epoch(const Examples &examples, const EpochSpace &space, const gk_epoch &epoch,
               double *parameters);

// gk_residuals by a whole warp, for more than two classes. Only lane 0 gets the fit.
__device__ inline gk_fit residuals_by_warp(double *scores, unsigned classes, unsigned label,
                                           double weight) {
    unsigned lane = threadIdx.x % kWarp;
    double own = scores[label];
    double top = -INFINITY;
    bool is_beaten = false;
#pragma unroll 4
    for (unsigned at = lane; at < classes; at += kWarp) {
        top = fmax(top, scores[at]);
        is_beaten |= scores[at] > own || (scores[at] == own && at < label);
    }
    top = max_over_lanes(top);
    is_beaten = __any_sync(kWholeWarp, is_beaten);
    __syncwarp();
    double others = 0;
#pragma unroll 2
    for (unsigned at = lane; at < classes; at += kWarp) {
        double odds = exp(scores[at] - top);
        scores[at] = odds;
        others += at == label ? 0 : odds;
    }
    others = sum_over_lanes(others);
    double own_odds = exp(own - top);
    double share = weight / (others + own_odds);
#pragma unroll 4
    for (unsigned at = lane; at < classes; at += kWarp) {
        scores[at] = (at == label ? -others : scores[at]) * share;
    }
    if (lane > 0) {
        return {0, 0};
    }
    return {weight * (log1p(others + (own_odds - 1)) + (top - own)),
            weight > 0 && is_beaten ? 1.0 : 0.0};
}

} // namespace gk
