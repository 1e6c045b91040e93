#include "kernels/cpu/screen.h"

#include "common/memory.h"
#include "common/parallel.h"
#include "common/row_access.h"
#include "common/simd.h"

#include <math.h>
#include <stdlib.h>

// Between these, no product of two values is subnormal, which would be slow, and no sum overflows.
static const double largest_value = 0x1p40;
static const double smallest_value = 0x1p-60;

enum { SAMPLED_ROWS = 31 };

// Sorts the values.
static double median_of(double *values, size_t count) {
    for (size_t next = 1; next < count; next++) {
        double value = values[next];
        size_t at = next;
        for (; at > 0 && values[at - 1] > value; at--) {
            values[at] = values[at - 1];
        }
        values[at] = value;
    }
    return values[count / 2];
}

// With u = 2^-24, a score errs by at most these multiples of |x|^2 + |c|^2:
//   (width + 1) u  accumulating in float32, fused or not; up to 7% more at the greatest width
//   2 u            centring and rounding the copies
//   2 u            flushing small values, with width * 2^-94 besides
//   4 u            rounding the bias, the slacks and the limit
//   u              the float64 definition, with width * 2^-1074 in its own units for underflow
static void set_slack(gk_screen_frame *frame, int scale_exponent) {
    enum { GREATEST_WIDTH = 1 << 20 };
    double width = (double)frame->width;
    frame->relative_slack = 1.125 * (width + 16) * 0x1p-24;
    frame->absolute_slack = frame->width > GREATEST_WIDTH
                                ? INFINITY
                                : ldexp(width, -90) + ldexp(width, 2 * scale_exponent - 1072);
}

// Medians, because one outlier would drag a mean away from every other row.
gk_screen_frame gk_screen_frame_for(const gk_rows *rows) {
    size_t count = rows->count < SAMPLED_ROWS ? rows->count : SAMPLED_ROWS;
    gk_screen_frame frame = {.width = rows->width, .centre = gk_alloc(rows->width, sizeof(double))};
    double extents[SAMPLED_ROWS] = {0};
    for (size_t column = 0; column < rows->width; column++) {
        double values[SAMPLED_ROWS] = {0};
        double sorted[SAMPLED_ROWS] = {0};
        for (size_t at = 0; at < count; at++) {
            sorted[at] = values[at] = gk_rows_value(rows, at * rows->count / count, column);
        }
        frame.centre[column] = median_of(sorted, count);
        for (size_t at = 0; at < count; at++) {
            extents[at] = fmax(extents[at], fabs(values[at] - frame.centre[column]));
        }
    }
    size_t off_centre = 0;
    for (size_t at = 0; at < count; at++) {
        if (extents[at] > 0) {
            extents[off_centre++] = extents[at];
        }
    }
    double extent = off_centre ? median_of(extents, off_centre) : 1;
    int exponent = -ilogb(fmin(fmax(extent, 0x1p-1000), 0x1p1000));
    frame.scale = ldexp(1, exponent);
    set_slack(&frame, exponent);
    return frame;
}

void gk_screen_frame_free(gk_screen_frame *frame) {
    free(frame->centre);
    *frame = (gk_screen_frame){0};
}

gk_screen_copy gk_screen_copy_alloc(size_t count, size_t width, size_t lanes, bool targets) {
    gk_screen_copy copy = {.count = count, .width = width, .lanes = lanes};
    size_t padded = gk_screen_panels(&copy) * lanes;
    copy.values = gk_alloc_big(padded, width * sizeof(float));
    copy.slacks = gk_alloc_big(padded, sizeof(float));
    copy.biases = targets ? gk_alloc_big(padded, sizeof(float)) : NULL;
    return copy;
}

void gk_screen_copy_free(gk_screen_copy *copy) {
    gk_free_big(copy->values);
    gk_free_big(copy->slacks);
    gk_free_big(copy->biases);
    *copy = (gk_screen_copy){0};
}

typedef struct {
    gk_screen_copy *copy;
    const gk_screen_frame *frame;
    const gk_rows *rows;
} filling;

// Copies the vectors from `first`, a multiple of 4, whose values are at `four`.
GK_ALSO_FOR("avx2")
static void copy_four(const filling *job, size_t first, const double *const four[4]) {
    const gk_screen_frame frame = *job->frame;
    const gk_screen_copy copy = *job->copy;
    float *lanes = gk_screen_panel(&copy, first / copy.lanes) + first % copy.lanes;
    const gk_i64x4 largest = (gk_i64x4)((gk_f64x4){0} + largest_value);
    gk_f64x4 squares = {0};
    gk_i64x4 clamped = {0};
    for (size_t column = 0; column < frame.width; column++) {
        gk_f64x4 value = {four[0][column], four[1][column], four[2][column], four[3][column]};
        value = (value - frame.centre[column]) * frame.scale;
        gk_f64x4 magnitude = (gk_f64x4)((gk_i64x4)value & INT64_MAX);
        gk_i64x4 too_large = magnitude > largest_value;
        value = GK_SELECT_F64X4(too_large, ((gk_i64x4)value & INT64_MIN) | largest, value);
        value = (gk_f64x4)((gk_i64x4)value & (magnitude >= smallest_value));
        clamped |= too_large;
        squares += value * value;
        *(gk_f32x4 *)(lanes + column * copy.lanes) = __builtin_convertvector(value, gk_f32x4);
    }
    gk_f64x4 slack = squares * frame.relative_slack + frame.absolute_slack;
    for (size_t lane = 0; lane < 4; lane++) {
        copy.slacks[first + lane] = clamped[lane] ? INFINITY : (float)slack[lane];
        if (copy.biases) {
            copy.biases[first + lane] =
                first + lane < copy.count ? (float)(squares[lane] / 2 - slack[lane]) : INFINITY;
        }
    }
}

static void fill_panels(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const filling *job = context;
    const gk_rows *rows = job->rows;
    double *scratch = gk_alloc(4, rows->width * sizeof *scratch);
    for (size_t first = begin * job->copy->lanes; first < end * job->copy->lanes; first += 4) {
        size_t start = first < rows->count ? first : rows->count - 1;
        size_t count = rows->count - start < 4 ? rows->count - start : 4;
        const double *values = gk_rows_view(rows, start, count, scratch);
        const double *four[4];
        for (size_t lane = 0; lane < 4; lane++) {
            four[lane] = values + (lane < count ? lane : count - 1) * rows->width;
        }
        copy_four(job, first, four);
    }
    free(scratch);
}

void gk_screen_copy_fill(gk_screen_copy *copy, const gk_screen_frame *frame, const gk_rows *rows) {
    filling job = {copy, frame, rows};
    gk_parallel_ranges(gk_screen_panels(copy), gk_rows_per_task(copy->lanes * copy->width),
                       fill_panels, &job);
}
