// The one source of gk_cpu_ops. An instruction set's file includes it after defining:
//
//   OPS                        the table's name
//   TARGET                     the attribute that enables the instructions
//   ROW_VECTORS, TARGET_LANES  the tile of scores that is kept in registers
//   floats, doubles            vector types of one size
//   splat, minus_product, lesser, greater, lanes_not_above    on floats
//   load_doubles, plus_product, fold                          on doubles
#ifndef GK_KERNELS_CPU_OPS_BODY_H
#define GK_KERNELS_CPU_OPS_BODY_H

#include "common/exact_sum.h"
#include "kernels/cpu/ops.h"
#include "kernels/ref/distance.h"

// Arrays of vectors stay in registers only if the loops over them are unrolled.
#define UNROLLED _Pragma("GCC unroll 16")

enum {
    FLOATS = sizeof(floats) / sizeof(float),
    DOUBLES = sizeof(doubles) / sizeof(double),
    ROW_LANES = ROW_VECTORS * FLOATS,
};

_Static_assert(ROW_LANES <= (int)GK_MOST_ROW_LANES, "gk_top_two holds a panel");
_Static_assert(ROW_LANES % 4 == 0 && TARGET_LANES % 4 == 0, "copies are made four at a time");
_Static_assert(GK_DIGIT_PADDING % DOUBLES == 0, "rows of limbs are whole vectors");

typedef float unaligned_floats __attribute__((vector_size(sizeof(floats)), aligned(4), may_alias));
typedef int32_t indices __attribute__((vector_size(sizeof(floats)), aligned(4), may_alias));
typedef uint64_t digits __attribute__((vector_size(sizeof(doubles)), aligned(8), may_alias));

TARGET static inline floats load_floats(const float *values) {
    return *(const unaligned_floats *)values;
}

// The scores of a panel of rows against the panel of targets that begins with `first`. With rows
// across the lanes, selection needs no shuffles and narrow rows waste nothing.
TARGET static inline __attribute__((always_inline)) void
score_tile(const float *panel, const gk_screen_copy *targets, size_t first,
           floats scores[TARGET_LANES][ROW_VECTORS]) {
    size_t width = targets->width;
    const float *target_values = targets->values + first * width;
    UNROLLED for (size_t target = 0; target < TARGET_LANES; target++) {
        UNROLLED for (size_t vector = 0; vector < ROW_VECTORS; vector++) {
            scores[target][vector] = splat(targets->biases[first + target]);
        }
    }
    for (size_t column = 0; column < width; column++) {
        floats rows[ROW_VECTORS];
        UNROLLED for (size_t vector = 0; vector < ROW_VECTORS; vector++) {
            rows[vector] = load_floats(panel + column * ROW_LANES + vector * FLOATS);
        }
        UNROLLED for (size_t target = 0; target < TARGET_LANES; target++) {
            floats value = splat(target_values[column * TARGET_LANES + target]);
            UNROLLED for (size_t vector = 0; vector < ROW_VECTORS; vector++) {
                scores[target][vector] = minus_product(scores[target][vector], rows[vector], value);
            }
        }
    }
}

TARGET static void top_two(const float *panel, const gk_screen_copy *targets, gk_top_two *result) {
    unaligned_floats *bests = (unaligned_floats *)result->best;
    unaligned_floats *seconds = (unaligned_floats *)result->second;
    indices *nearests = (indices *)result->target;
    UNROLLED for (size_t vector = 0; vector < ROW_VECTORS; vector++) {
        bests[vector] = seconds[vector] = splat(INFINITY);
        nearests[vector] = (indices){0};
    }
    for (size_t first = 0; first < targets->count; first += TARGET_LANES) {
        floats scores[TARGET_LANES][ROW_VECTORS];
        score_tile(panel, targets, first, scores);
        UNROLLED for (size_t vector = 0; vector < ROW_VECTORS; vector++) {
            floats best = bests[vector];
            floats second = seconds[vector];
            indices nearest = nearests[vector];
            UNROLLED for (size_t target = 0; target < TARGET_LANES; target++) {
                floats score = scores[target][vector];
                indices better = score < best;
                nearest = (better & (int32_t)(first + target)) | (~better & nearest);
                second = lesser(second, greater(best, score));
                best = lesser(best, score);
            }
            bests[vector] = best;
            seconds[vector] = second;
            nearests[vector] = nearest;
        }
    }
}

TARGET static void candidates(const float *panel, size_t rows, const float *limits,
                              const gk_screen_copy *targets, gk_candidate_function *found,
                              void *context) {
    uint64_t wanted = ((uint64_t)1 << rows) - 1;
    for (size_t first = 0; first < targets->count; first += TARGET_LANES) {
        floats scores[TARGET_LANES][ROW_VECTORS];
        score_tile(panel, targets, first, scores);
        uint64_t hits[TARGET_LANES] = {0};
        UNROLLED for (size_t target = 0; target < TARGET_LANES; target++) {
            UNROLLED for (size_t vector = 0; vector < ROW_VECTORS; vector++) {
                floats limit = load_floats(limits + vector * FLOATS);
                hits[target] |= lanes_not_above(scores[target][vector], limit) << vector * FLOATS;
            }
        }
        for (size_t target = 0; target < TARGET_LANES && first + target < targets->count;
             target++) {
            for (uint64_t left = hits[target] & wanted; left; left &= left - 1) {
                found(context, (size_t)__builtin_ctzll(left), first + target);
            }
        }
    }
}

// This is gk_lane_step, a vector at a time.
TARGET static inline doubles step(gk_measure measure, doubles lanes, doubles a, doubles b) {
    if (measure == GK_NEGATED_DOT) {
        return plus_product(lanes, -a, b);
    }
    doubles difference = a - b;
    if (measure == GK_SQUARED) {
        return plus_product(lanes, difference, difference);
    }
    return lanes + (doubles)((digits)difference & INT64_MAX);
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
            digits digit = (digits)rounded - (uint64_t)gk_bits_of(rounder);
            size_t at = (size_t)limb * rows.stride + column;
            if (from) {
                int64_t *limbs = from + at;
                *(digits *)limbs -= digit;
            }
            if (to) {
                int64_t *limbs = to + at;
                *(digits *)limbs += digit;
            }
        }
    }
}

#include "kernels/cpu/product_body.h"

const gk_cpu_ops OPS = {
    .row_lanes = ROW_LANES,
    .target_lanes = TARGET_LANES,
    .top_two = top_two,
    .candidates = candidates,
    .squared_distance = squared_distance,
    .distances = distances,
    .move_digits = move_digits,
    .add_product = add_product,
};

#endif
