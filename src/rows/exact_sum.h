// Sums of doubles that do not depend on the order of their terms.
//
// A term is cut into integer digits and each digit is added to its own 64-bit limb, with no carry.
// Integer addition commutes, so threads and atomics can add, and take back, terms in any order.
#ifndef GK_ROWS_EXACT_SUM_H
#define GK_ROWS_EXACT_SUM_H

#include "common/portable.h"

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

// Limb i counts units of 2^(low + i * digit_bits).
typedef struct {
    int low;
    int digit_bits;
    int limbs;
} gk_sum_layout;

// An unevaluated sum high + low, good to about 100 bits.
typedef struct {
    double high;
    double low;
} gk_wide;

enum {
    GK_LOWEST_EXPONENT = -1074,
    GK_SUM_HIGHEST_EXPONENT = 971, // above it gk_sum_rounder overflows
};

GK_INLINE int64_t gk_bits_of(double value) {
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

GK_INLINE double gk_double_of(int64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// 2^exponent, for exponents from GK_LOWEST_EXPONENT; infinity above 1023.
GK_INLINE double gk_power_of_two(int exponent) {
    if (exponent < -1022) {
        return gk_double_of((int64_t)1 << (exponent - GK_LOWEST_EXPONENT));
    }
    return gk_double_of((int64_t)(exponent > 1023 ? 2047 : exponent + 1023) << 52);
}

// The layout for up to `terms` multiples of 2^low, each of magnitude at most 2^high, where
// GK_LOWEST_EXPONENT <= low and high <= GK_SUM_HIGHEST_EXPONENT.
GK_INLINE gk_sum_layout gk_sum_layout_for(int low, int high, size_t terms) {
    int digit_bits = 50;
    while (terms >> (62 - digit_bits)) {
        digit_bits--;
    }
    int limbs = high > low ? (high - low + digit_bits - 1) / digit_bits : 1;
    gk_sum_layout layout = {low, digit_bits, limbs};
    return layout;
}

// Adding this number to a term rounds the term to a whole number of the limb's units.
GK_INLINE double gk_sum_rounder(gk_sum_layout layout, int limb) {
    return 1.5 * gk_power_of_two(layout.low + limb * layout.digit_bits + 52);
}

// Takes one limb's digit out of `rest`, exactly. Call it from the top limb down to limb 0.
GK_INLINE int64_t gk_sum_take_digit(double *rest, double rounder) {
    double rounded = *rest + rounder;
    *rest -= rounded - rounder;
    return gk_bits_of(rounded) - gk_bits_of(rounder);
}

// Adds a term to limbs that lie `stride` apart or, with a `sign` of -1, takes it back.
GK_INLINE void gk_sum_add(gk_sum_layout layout, int64_t *limbs, size_t stride, double term,
                          int sign) {
    for (int limb = layout.limbs - 1; limb >= 0; limb--) {
        limbs[(size_t)limb * stride] +=
            sign * gk_sum_take_digit(&term, gk_sum_rounder(layout, limb));
    }
}

// Adds one sum's limbs to another's. A part of a sum may wrap around, though the whole cannot.
GK_INLINE void gk_add_limbs(int64_t *limbs, const int64_t *more, size_t count) {
    for (size_t at = 0; at < count; at++) {
        limbs[at] = (int64_t)((uint64_t)limbs[at] + (uint64_t)more[at]);
    }
}

GK_INLINE gk_wide gk_wide_add(gk_wide sum, double term) {
    double high = sum.high + term;
    double kept = high - sum.high;
    double low = sum.low + ((sum.high - (high - kept)) + (term - kept));
    gk_wide result = {high + low, 0};
    result.low = low - (result.high - high);
    return result;
}

// Adds one limb's worth to `sum`. Call it from the top limb down, so that cancellation is exact.
GK_INLINE gk_wide gk_wide_add_limb(gk_wide sum, gk_sum_layout layout, int limb, int64_t units) {
    if (units == 0) {
        return sum;
    }
    double unit = gk_power_of_two(layout.low + limb * layout.digit_bits);
    int64_t lower_half = units % ((int64_t)1 << 32);
    sum = gk_wide_add(sum, (double)(units - lower_half) * unit);
    return gk_wide_add(sum, (double)lower_half * unit);
}

// The value of a sum whose limbs lie `stride` apart.
GK_INLINE gk_wide gk_sum_value(gk_sum_layout layout, const int64_t *limbs, size_t stride) {
    gk_wide sum = {0, 0};
    for (int limb = layout.limbs - 1; limb >= 0; limb--) {
        sum = gk_wide_add_limb(sum, layout, limb, limbs[(size_t)limb * stride]);
    }
    return sum;
}

// One correction step makes the mean of equal values that value, which sum / count alone does not.
GK_INLINE double gk_wide_divide(gk_wide sum, gk_wide divisor) {
    double quotient = sum.high / divisor.high;
    double remainder = fma(-quotient, divisor.high, sum.high) + sum.low;
    return quotient + fma(-quotient, divisor.low, remainder) / divisor.high;
}

// A sum of non-negative terms whose range is not known beforehand. Zero it to start. It takes
// 2^30 terms between calls of gk_total_carry.
enum { GK_TOTAL_LIMBS = 68, GK_TOTAL_DIGIT_BITS = 32 };

typedef struct {
    int64_t limbs[GK_TOTAL_LIMBS];
} gk_total;

// Adds to GK_TOTAL_LIMBS limbs that lie `stride` apart.
GK_INLINE void gk_total_add(int64_t *limbs, size_t stride, double term) {
    uint64_t bits = (uint64_t)gk_bits_of(term);
    unsigned exponent = (unsigned)(bits >> 52) & 0x7ffU;
    uint64_t mantissa = (bits & (((uint64_t)1 << 52) - 1)) | (uint64_t)(exponent != 0) << 52;
    unsigned position = exponent ? exponent - 1 : 0;
    unsigned shift = position % GK_TOTAL_DIGIT_BITS;
    int64_t *lowest = limbs + position / GK_TOTAL_DIGIT_BITS * stride;
    uint64_t upper = mantissa >> (GK_TOTAL_DIGIT_BITS - shift);
    lowest[0] += (uint32_t)(mantissa << shift);
    lowest[stride] += (uint32_t)upper;
    lowest[2 * stride] += (int64_t)(upper >> GK_TOTAL_DIGIT_BITS);
}

GK_INLINE void gk_total_carry(int64_t *limbs, size_t stride) {
    for (size_t limb = 0; limb + 1 < GK_TOTAL_LIMBS; limb++) {
        limbs[(limb + 1) * stride] += limbs[limb * stride] >> GK_TOTAL_DIGIT_BITS;
        limbs[limb * stride] = (uint32_t)limbs[limb * stride];
    }
}

GK_INLINE void gk_total_merge(gk_total *total, gk_total more) {
    gk_total_carry(more.limbs, 1);
    gk_add_limbs(total->limbs, more.limbs, GK_TOTAL_LIMBS);
    gk_total_carry(total->limbs, 1);
}

// Not finite when the sum is beyond float64.
GK_INLINE double gk_total_value(gk_total total) {
    gk_sum_layout layout = {GK_LOWEST_EXPONENT, GK_TOTAL_DIGIT_BITS, GK_TOTAL_LIMBS};
    gk_total_carry(total.limbs, 1);
    return gk_sum_value(layout, total.limbs, 1).high;
}

#endif
