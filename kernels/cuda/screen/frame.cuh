// A frame (kernels/frame.h) on the card.
#pragma once

#include "kernels/bounds.h"
#include "kernels/cuda/runtime/device.cuh"
#include "rows/column_stats.h"

#include <optional>

namespace gk {

// Larger than any real score, and far enough from overflow that a few of them can be added.
constexpr float kUnboundedSlack = 1e30F;

// The score of a column that only pads a tile.
constexpr float kNeverNearest = 3e38F;

struct Frame {
    const double *centre; // on the card
    double scale;         // a power of two, unless the frame is for int8
    double underflow;     // the most that underflow costs a float64 distance, in the frame's units

    // The centre holds float32 numbers, the scale is one, and float32 holds the rows as they are
    // seen.
    bool fits_float32;

    // These spare a kernel the conversions. The last two are rounded up.
    float float32_scale;
    float float32_underflow;
    float unseen_distance;

    bool is_int8;    // else copies are float16
    double rounding; // their typical residual, as a share of a vector's norm

    __device__ double place(double value, size_t column) const {
        return (value - centre[column]) * scale;
    }
};

// `rows` are on the host, and `centre` is room on the card for a row.
Frame fit_frame(gk_gpu *gpu, const gk_rows &rows, bool centred, double *centre);

// A frame that brings every value within the range of int8, for ranking by distance. One value out
// of that range would make its vector a candidate for every other, so it goes by the columns'
// extremes and not by a sample. Empty if the rows are too wide, or too large or small to be scaled.
std::optional<Frame> fit_int8_frame(gk_gpu *gpu, const gk_column_stats *columns, size_t width,
                                    double *centre);

// Beyond this `rounding`, int8 lets too many pairs through on any data.
constexpr double kRoughestUsefulInt8 = 0.025;

} // namespace gk
