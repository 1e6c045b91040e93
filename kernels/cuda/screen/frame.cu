#include "kernels/cuda/screen/frame.cuh"

#include "kernels/frame.h"

#include <cmath>

namespace gk {

Frame fit_frame(gk_gpu *gpu, const gk_rows &rows, bool centred, double *centre) {
    // A typical row's largest value lands near 2^5. In float16 that leaves a factor of 2000 above
    // it, and what is flushed to zero below it is too small to matter.
    constexpr int kTypicalExponent = 5;
    gk_frame fitted = gk_frame_fit(&rows, centred, kTypicalExponent);
    bool plain_float32 = gk_fits_float32(rows.type) && !rows.shift && !rows.norms;
    for (size_t column = 0; plain_float32 && column < rows.width; column++) {
        fitted.centre[column] = float(fitted.centre[column]);
    }
    upload(gpu, centre, fitted.centre, rows.width);

    Frame frame;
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

} // namespace gk
