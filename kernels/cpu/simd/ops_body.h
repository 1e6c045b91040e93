// The one source of gk_cpu_ops. An instruction set's file includes it after its simd_*.h, with OPS
// defined as the table's name.
#ifndef GK_KERNELS_CPU_SIMD_OPS_BODY_H
#define GK_KERNELS_CPU_SIMD_OPS_BODY_H

#include "kernels/cpu/simd/ops.h"
#include "kernels/ref/distance.h"
#include "rows/exact_sum.h"

_Static_assert(GK_DIGIT_PADDING % DOUBLES == 0, "rows of limbs are whole vectors");

// This is gk_lane_step, a vector at a time.
TARGET static inline doubles step(gk_measure measure, doubles lanes, doubles a, doubles b) {
    if (measure == GK_NEGATED_DOT) {
        return plus_product(lanes, -a, b);
    }
    doubles difference = a - b;
    if (measure == GK_SQUARED) {
        return plus_product(lanes, difference, difference);
    }
    return lanes + (doubles)((double_bits)difference & INT64_MAX);
}

TARGET static inline __attribute__((always_inline)) double
distance(gk_measure measure, const double *a, const double *b, size_t width) {
    enum { VECTORS = GK_LANES / DOUBLES };
    doubles lanes[VECTORS] = {0};
    size_t column = 0;
    for (; column + GK_LANES <= width; column += GK_LANES) {
        UNROLLED for (size_t vector = 0; vector < VECTORS; vector++) {
            size_t at = column + vector * DOUBLES;
            lanes[vector] = step(measure, lanes[vector], load_doubles(a + at, DOUBLES),
                                 load_doubles(b + at, DOUBLES));
        }
    }
    UNROLLED for (size_t vector = 0; vector < VECTORS; vector++) {
        size_t at = column + vector * DOUBLES;
        if (at < width) {
            lanes[vector] = step(measure, lanes[vector], load_doubles(a + at, width - at),
                                 load_doubles(b + at, width - at));
        }
    }
    UNROLLED for (size_t half = VECTORS / 2; half > 0; half /= 2) {
        UNROLLED for (size_t vector = 0; vector < half; vector++) {
            lanes[vector] += lanes[vector + half];
        }
    }
    return fold(lanes[0]) + 0.0;
}

TARGET static double squared_distance(const double *a, const double *b, size_t width) {
    return distance(GK_SQUARED, a, b, width);
}

TARGET static void distances(gk_measure measure, const double *rows, size_t count,
                             const double *query, size_t width, double *results) {
    for (size_t row = 0; row < count; row++) {
        const double *values = rows + row * width;
        results[row] = measure == GK_SQUARED       ? distance(GK_SQUARED, values, query, width)
                       : measure == GK_NEGATED_DOT ? distance(GK_NEGATED_DOT, values, query, width)
                                                   : distance(GK_MANHATTAN, values, query, width);
    }
}

TARGET static void panel_distances(const double *panel, const double *row, size_t width,
                                   double *squares) {
    enum { VECTORS = GK_PANEL_ROWS / DOUBLES };
    doubles sums[VECTORS] = {0};
    for (size_t column = 0; column < width; column++, panel += GK_PANEL_ROWS) {
        UNROLLED for (size_t vector = 0; vector < VECTORS; vector++) {
            doubles difference = load_doubles(panel + vector * DOUBLES, DOUBLES) - row[column];
            sums[vector] = plus_product(sums[vector], difference, difference);
        }
    }
    UNROLLED for (size_t vector = 0; vector < VECTORS; vector++) {
        *(unaligned_doubles *)(squares + vector * DOUBLES) = sums[vector];
    }
}

// This is gk_sum_take_digit, a vector at a time.
TARGET static void move_digits(const gk_digit_rows *layout, const double *values, double weight,
                               int64_t *from, int64_t *to) {
    const gk_digit_rows rows = *layout;
    for (size_t column = 0; column < rows.width; column += DOUBLES) {
        doubles rest = load_doubles(values + column, rows.width - column) * weight;
        for (int limb = rows.limbs - 1; limb >= 0; limb--) {
            double rounder = rows.rounders[limb];
            doubles rounded = rest + rounder;
            rest -= rounded - rounder;
            double_bits digit = (double_bits)rounded - (uint64_t)gk_bits_of(rounder);
            size_t at = (size_t)limb * rows.stride + column;
            if (from) {
                int64_t *limbs = from + at;
                *(double_bits *)limbs -= digit;
            }
            if (to) {
                int64_t *limbs = to + at;
                *(double_bits *)limbs += digit;
            }
        }
    }
}

_Static_assert(GK_PITCH_STEP % DOUBLES == 0 && GK_FLOAT_PITCH_STEP % FLOATS == 0,
               "rows are whole vectors");

#define NAMED(name) name
#define PRODUCT gk_product
#define ELEMENT double
#define VECTOR doubles
#define UNALIGNED unaligned_doubles
#define PLUS_PRODUCT plus_product
#include "kernels/cpu/simd/product_body.h"

#ifndef plus_fused_float_product
#define plus_fused_float_product plus_float_product
#endif
#define NAMED(name) name##_of_floats
#define PRODUCT gk_float_product
#define ELEMENT float
#define VECTOR floats
#define UNALIGNED unaligned_floats
#define PLUS_PRODUCT plus_fused_float_product
#include "kernels/cpu/simd/product_body.h"

static const gk_screen_format screen_format = GK_SCREEN_FLOAT32;
#define plus_word_product plus_float_product
#include "kernels/cpu/screen/register_tile.h"

#include "kernels/cpu/screen/screen_body.h"

const gk_cpu_ops OPS = {
    .screen = SCREEN_OPS,
    .squared_distance = squared_distance,
    .distances = distances,
    .panel_distances = panel_distances,
    .move_digits = move_digits,
    .add_product = add_product,
    .add_float_product = add_product_of_floats,
};

#endif
