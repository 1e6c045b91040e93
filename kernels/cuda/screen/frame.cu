#include "kernels/cuda/screen/frame.cuh"
#include "rows/exact_sum.h"
#include "rows/row_access.h"

#include <cmath>
#include <numeric>

namespace gk {
namespace {

constexpr size_t kSampleRows = 64;

// A typical row's largest value lands near 2^5. In float16 that leaves a factor of 2000 above it,
// and what is flushed to zero below it is too small to matter.
constexpr int kTypicalExponent = 5;

// Spreads the sample with the golden ratio, which no period in the data lines up with.
size_t sample_row(size_t index, size_t rows) {
    if (rows <= kSampleRows) {
        return index;
    }
    uint64_t fraction = (index + 1) * 0x9e3779b97f4a7c15U;
    return size_t((static_cast<unsigned __int128>(fraction) * rows) >> 64);
}

double trimmed_mean(std::vector<double> &values) {
    size_t trimmed = values.size() / 16;
    auto first = values.begin() + trimmed;
    auto last = values.end() - trimmed;
    std::partial_sort(values.begin(), first, values.end());
    std::partial_sort(values.rbegin(), values.rbegin() + trimmed, values.rend() - trimmed,
                      std::greater<>());
    // Summing differences keeps a constant column's centre exact, and cannot overflow.
    double origin = *first;
    double excess = std::accumulate(
        first, last, 0.0, [origin](double sum, double value) { return sum + (value - origin); });
    return origin + excess / double(last - first);
}

// The median of the sampled rows' reaches, leaving out rows that lie on the centre.
int typical_exponent(std::vector<double> &reaches) {
    reaches.erase(std::remove(reaches.begin(), reaches.end(), 0.0), reaches.end());
    if (reaches.empty()) {
        return kTypicalExponent;
    }
    auto middle = reaches.begin() + (reaches.size() - 1) / 2;
    std::nth_element(reaches.begin(), middle, reaches.end());
    return std::ilogb(*middle);
}

} // namespace

Frame fit_frame(gk_gpu *gpu, const gk_rows &rows, bool centred, double *centre) {
    bool plain_float32 = rows.type == GK_FLOAT32 && !rows.shift && !rows.norms;
    size_t sampled = std::min(rows.count, kSampleRows);
    std::vector<double> host_centre(rows.width, 0.0);
    std::vector<double> reaches(sampled, 0.0);
    std::vector<double> values(sampled);
    std::vector<double> scratch;
    std::vector<double> sample(sampled * rows.width);
    for (size_t i = 0; i < sampled; i++) {
        gk_rows_load(&rows, sample_row(i, rows.count), 1, &sample[i * rows.width]);
    }
    for (size_t column = 0; column < rows.width; column++) {
        for (size_t i = 0; i < sampled; i++) {
            values[i] = sample[i * rows.width + column];
        }
        if (centred) {
            scratch = values;
            double mean = trimmed_mean(scratch);
            host_centre[column] = plain_float32 ? double(float(mean)) : mean;
        }
        for (size_t i = 0; i < sampled; i++) {
            reaches[i] = std::max(reaches[i], std::abs(values[i] - host_centre[column]));
        }
    }
    upload(gpu, centre, host_centre.data(), rows.width);

    int exponent = std::clamp(kTypicalExponent - typical_exponent(reaches), -1000, 1000);
    Frame frame;
    frame.centre = centre;
    frame.scale = std::ldexp(1.0, exponent);
    frame.underflow =
        std::min(std::ldexp(double(rows.width), GK_LOWEST_EXPONENT + 2 * exponent) + 0x1p-100,
                 double(kUnboundedSlack));
    frame.fits_float32 = plain_float32 && std::abs(exponent) < 100;
    frame.float32_scale = frame.fits_float32 ? float(frame.scale) : 0;
    frame.float32_underflow = std::nextafter(float(frame.underflow), INFINITY);
    frame.root_of_underflow = std::nextafter(float(std::sqrt(frame.underflow)), INFINITY);
    return frame;
}

} // namespace gk
