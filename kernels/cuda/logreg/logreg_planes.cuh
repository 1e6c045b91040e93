// The float16 operands of the two products in a low-precision pass. Each has a plane of rounded
// values and, for GK_FINE, a plane of what the rounding left.
//
// A sweep multiplies along rows, so the gradient needs the rows and the residuals transposed. They
// are kept in batches of `span` rows, each of which is a product of its own with its own float32
// sums.
#pragma once

#include "kernels/cuda/logreg/logreg.cuh"
#include "kernels/cuda/logreg/logreg_sweeps.cuh"

namespace gk {

// The rows, centred, with each column scaled by a power of two so that it reaches about kHalfScale.
struct RowPlanes {
    __half *by_row;    // [place_in_sweep(row)][row_pitch]
    __half *by_column; // [batch][padded_columns][span], with the intercept's column
};

struct PlaneShape {
    size_t span;
    size_t row_pitch;
    size_t padded_columns;
    const double *column_scales; // padded_columns of them
    TensorCores cores;
};

enum class Plane { kRounded, kRemainder };

// Rows past the last are zeros.
void make_row_planes(const Examples &examples, const PlaneShape &shape, Plane plane,
                     size_t first_batch, size_t batches, const RowPlanes &planes);

// The parameters, negated and scaled together so that a sweep's score is a multiple of the true
// one.
struct WeightPlanes {
    __half *rounded; // [class][row_pitch]
    __half *remainder;
    float *bias;      // as a Sweep takes it
    float *sharpness; // the power of two that 1 of a sweep's score is worth
    unsigned long long *largest;
};

void make_weight_planes(const Examples &examples, const PlaneShape &shape, const double *parameters,
                        const WeightPlanes &planes);

} // namespace gk
