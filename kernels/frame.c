#include "kernels/frame.h"

#include "common/memory.h"
#include "common/sizes.h"
#include "common/sorting.h"
#include "rows/row_access.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>

enum { SAMPLED_ROWS = 31 };

typedef struct {
    double *values;
    size_t count;
    size_t width;
    double extents[SAMPLED_ROWS]; // each row's greatest distance from the centre in any column
} sample;

// Steps by the golden ratio, which no period in the data lines up with.
static sample draw_sample(const gk_rows *rows) {
    sample drawn = {.count = gk_least(rows->count, SAMPLED_ROWS), .width = rows->width};
    drawn.values = gk_alloc(drawn.count, drawn.width * sizeof(double));
    for (size_t at = 0; at < drawn.count; at++) {
        uint64_t fraction = (at + 1) * 0x9e3779b97f4a7c15U;
        size_t scattered = (size_t)(((unsigned __int128)fraction * rows->count) >> 64);
        gk_rows_load(rows, drawn.count == rows->count ? at : scattered, 1,
                     drawn.values + at * drawn.width);
    }
    return drawn;
}

static void centre_on_medians(const sample *drawn, double *centre) {
    for (size_t column = 0; column < drawn->width; column++) {
        double values[SAMPLED_ROWS] = {0};
        for (size_t at = 0; at < drawn->count; at++) {
            values[at] = drawn->values[at * drawn->width + column];
        }
        centre[column] = gk_median_of_few(values, drawn->count);
    }
}

// Sets the extents, and returns the median of those that are not zero, or 1 if all are.
static double measure_extents(sample *drawn, const double *centre) {
    double positive[SAMPLED_ROWS] = {0};
    size_t count = 0;
    for (size_t at = 0; at < drawn->count; at++) {
        double extent = 0;
        for (size_t column = 0; column < drawn->width; column++) {
            double offset = fabs(drawn->values[at * drawn->width + column] - centre[column]);
            extent = offset > extent ? offset : extent;
        }
        drawn->extents[at] = positive[count] = extent;
        count += extent > 0;
    }
    return count > 0 ? fmin(fmax(gk_median_of_few(positive, count), 0x1p-1000), 0x1p1000) : 1;
}

// The mean makes vectors shorter than the median does, above all in skewed columns, but one outlier
// would drag it away from every other row. So this is the mean with each outlier moved to the
// median. Summing differences keeps a constant column's centre exact, and cannot overflow.
static void move_to_mean_of_inliers(const sample *drawn, double greatest_extent, double *centre) {
    for (size_t column = 0; column < drawn->width; column++) {
        double excess = 0;
        for (size_t at = 0; at < drawn->count; at++) {
            if (drawn->extents[at] <= greatest_extent) {
                excess += drawn->values[at * drawn->width + column] - centre[column];
            }
        }
        centre[column] += excess / (double)drawn->count;
    }
}

// The first term covers the values that a CPU's copy flushes to zero (width * 2^-94) and the
// subnormal sums that the bfloat16 instructions flush (2^-126 each). The second covers underflow in
// the float64 definition, which is width * 2^-1074 in the input's units. The bounds on accumulated
// error are proven only up to the greatest width.
static double underflow_slack(size_t width, int scale_exponent) {
    enum { GREATEST_WIDTH = 1 << 20 };
    if (width > GREATEST_WIDTH) {
        return INFINITY;
    }
    return ldexp((double)width, -90) + ldexp((double)width, 2 * scale_exponent - 1072);
}

gk_frame gk_frame_fit(const gk_rows *rows, bool is_centred, int exponent) {
    const double outlier_extents = 8;
    sample drawn = draw_sample(rows);
    gk_frame frame = {.width = rows->width, .centre = gk_alloc_zeroed(rows->width, sizeof(double))};
    if (is_centred) {
        centre_on_medians(&drawn, frame.centre);
    }
    double extent = measure_extents(&drawn, frame.centre);
    if (is_centred) {
        move_to_mean_of_inliers(&drawn, outlier_extents * extent, frame.centre);
    }
    free(drawn.values);
    exponent -= ilogb(extent);
    frame.scale = ldexp(1, exponent);
    frame.underflow = underflow_slack(rows->width, exponent);
    return frame;
}

void gk_frame_free(gk_frame *frame) {
    free(frame->centre);
    *frame = (gk_frame){0};
}
