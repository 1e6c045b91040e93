#include "kernels/cuda/screen/frame.cuh"

#include "kernels/frame.h"

#include <cmath>

namespace gk {

Frame fit_frame(gk_gpu *gpu, const gk_rows &rows, bool centred, double *centre) {
    // A typical row's largest value lands near 2^5. In float16 that leaves a factor of 2000 above
    // it, and what is flushed to zero below it is too small to matter.
    constexpr int kTypicalExponent = 5;
    constexpr double kTypicalFloat16Rounding = 2.1e-4;
    gk_frame fitted = gk_frame_fit(&rows, centred, kTypicalExponent);
    bool plain_float32 = gk_fits_float32(rows.type) && !rows.shift && !rows.norms;
    for (size_t column = 0; plain_float32 && column < rows.width; column++) {
        fitted.centre[column] = float(fitted.centre[column]);
    }
    upload(gpu, centre, fitted.centre, rows.width);

    Frame frame = {};
    frame.rounding = kTypicalFloat16Rounding;
    frame.centre = centre;
    frame.scale = fitted.scale;
    frame.underflow = std::min(fitted.underflow, double(kUnboundedSlack));
    frame.fits_float32 = plain_float32 && std::abs(std::ilogb(frame.scale)) < 100;
    frame.float32_scale = frame.fits_float32 ? float(frame.scale) : 0;
    frame.float32_underflow = std::nextafter(float(frame.underflow), INFINITY);
    frame.unseen_distance = gk_unseen_distance(frame.underflow);
    gk_frame_free(&fitted);
    return frame;
}

std::optional<Frame> fit_int8_frame(gk_gpu *gpu, const gk_column_stats *columns, size_t width,
                                    double *centre) {
    constexpr size_t kMostWidth = 4096; // which keeps scores below 2^27
    constexpr double kExactRounding = 1e-5;
    double range = 0;
    double reach = 0;
    for (size_t column = 0; column < width; column++) {
        const gk_column_stats &stats = columns[column];
        range = std::max(range, stats.max - stats.min);
        reach = std::max({reach, stats.max - stats.mean, stats.mean - stats.min});
    }
    if (width > kMostWidth || !(reach > 0x1p-200 && reach < 0x1p200)) {
        return {};
    }
    // Values that take at most 256 steps of one size, as bytes do, need no rounding at all.
    double step = std::ldexp(1.0, gk_bit_range_of(columns, width).low);
    bool is_exact = range <= 255 * step;
    std::vector<double> host_centre(width);
    Frame frame = {};
    frame.scale = is_exact ? 1 / step : 127 / reach;
    double variance = 0;
    for (size_t column = 0; column < width; column++) {
        const gk_column_stats &stats = columns[column];
        double nearest_step = std::round(stats.mean / step) * step;
        host_centre[column] = is_exact ? std::min(std::max(nearest_step, stats.max - 127 * step),
                                                  stats.min + 128 * step)
                                       : stats.mean;
        variance += std::pow(stats.deviation * frame.scale, 2);
    }
    upload(gpu, centre, host_centre.data(), width);
    frame.centre = centre;
    frame.underflow = 0x1p-70; // the definition's is below 2^-600 in any such frame
    frame.unseen_distance = gk_unseen_distance(frame.underflow);
    frame.is_int8 = true;
    frame.rounding =
        is_exact ? kExactRounding : std::min(std::sqrt(double(width) / 12 / variance), 1.0);
    return frame;
}

} // namespace gk
