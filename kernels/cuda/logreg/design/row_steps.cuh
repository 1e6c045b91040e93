// The steps of kernels/design.h that come between the products.
#pragma once

#include "kernels/cuda/runtime/device.cuh"
#include "kernels/design.h"

namespace gk {

struct RowSteps {
    // Leaves the arena exhausted if the card is full.
    RowSteps(Arena &arena, const gk_logreg_problem &host);

    void take(gk_row_step step, double length, double sums[2]) const;

    gk_logreg_problem problem; // with its labels and weights on the card
    size_t lanes;
    size_t blocks;
    gk_row_vectors vectors;
    double *probed; // one row's scores for each warp
    double *parts;  // two sums for each block, and then their totals
};

} // namespace gk
