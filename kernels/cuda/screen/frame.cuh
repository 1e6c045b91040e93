// A frame (kernels/frame.h) on the card.
#pragma once

#include "kernels/bounds.h"
#include "kernels/cuda/runtime/device.cuh"

namespace gk {

// Larger than any real score, and far enough from overflow that a few of them can be added.
constexpr float kUnboundedSlack = 1e30F;

// The score of a column that only pads a tile.
constexpr float kNeverNearest = 3e38F;

struct Frame {
    const double *centre; // on the card
    double scale;         // a power of two
    double underflow;     // the most that underflow costs a float64 distance, in the frame's units

    // The centre holds float32 numbers, the scale is one, and float32 holds the rows as they are
    // seen.
    bool fits_float32;

    // These spare a kernel the conversions. The last two are rounded up.
    float float32_scale;
    float float32_underflow;
    float unseen_distance;

    __device__ double place(double value, size_t column) const {
        return (value - centre[column]) * scale;
    }
};

// `rows` are on the host, and `centre` is room on the card for a row.
Frame fit_frame(gk_gpu *gpu, const gk_rows &rows, bool centred, double *centre);

} // namespace gk
