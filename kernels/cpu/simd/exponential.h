// The exponential and the logarithm of four values at once, over the ranges that a log loss needs.
// They are within a few units in the last place, and give the same bits on every instruction set.
// Vectors are passed by address, as their calling convention depends on the instruction set.
#ifndef GK_KERNELS_CPU_SIMD_EXPONENTIAL_H
#define GK_KERNELS_CPU_SIMD_EXPONENTIAL_H

#include "rows/simd.h"

// Replaces each x, which is at most 0, with exp(x), or with 0 if that would be subnormal.
static inline __attribute__((always_inline)) void gk_exp_four(gk_f64x4 *values) {
    const double rounder = 0x1.8p52 + 1023; // leaves a double's biased exponent in the low bits
    gk_f64x4 x = *values;
    gk_f64x4 biased = x * 0x1.71547652b82fep0 + rounder;
    gk_f64x4 twos = biased - rounder;
    gk_f64x4 r = (x - twos * 0x1.62e42feep-1) - twos * 0x1.a39ef35793c76p-33;

    // Taylor's series for |r| <= log(2) / 2, by Estrin's scheme.
    gk_f64x4 r2 = r * r;
    gk_f64x4 r4 = r2 * r2;
    gk_f64x4 low = (1.0 / 2 + r * (1.0 / 6)) + r2 * (1.0 / 24 + r * (1.0 / 120));
    gk_f64x4 middle = (1.0 / 720 + r * (1.0 / 5040)) + r2 * (1.0 / 40320 + r * (1.0 / 362880));
    gk_f64x4 high =
        (1.0 / 3628800 + r * (1.0 / 39916800)) + r2 * (1.0 / 479001600 + r * (1.0 / 6227020800));
    gk_f64x4 series = 1 + (r + r2 * (low + r4 * (middle + r4 * high)));
    gk_f64x4 result = series * (gk_f64x4)((gk_u64x4)biased << 52);
    *values = (gk_f64x4)((gk_i64x4)result & ~(x < -708));
}

// Replaces each x, which is from 0 to 1, with log(1 + x).
static inline __attribute__((always_inline)) void gk_log1p_four(gk_f64x4 *values) {
    // log(y) = 2 atanh((y - 1) / (y + 1)), where y is 1 + x, or half of it above sqrt(2).
    const gk_f64x4 zero = {0};
    gk_f64x4 x = *values;
    gk_f64x4 halved = GK_SELECT_F64X4(x > 0.414, zero + 1, zero);
    gk_f64x4 z = (x - halved) / (x + (2 + halved));
    gk_f64x4 z2 = z * z;
    gk_f64x4 z4 = z2 * z2;
    gk_f64x4 z8 = z4 * z4;
    gk_f64x4 low = (2.0 / 3 + z2 * (2.0 / 5)) + z4 * (2.0 / 7 + z2 * (2.0 / 9));
    gk_f64x4 middle = (2.0 / 11 + z2 * (2.0 / 13)) + z4 * (2.0 / 15 + z2 * (2.0 / 17));
    gk_f64x4 series = low + z8 * (middle + z8 * (2.0 / 19 + z2 * (2.0 / 21)));
    *values = halved * 0x1.62e42fefa39efp-1 + z * (2 + z2 * series);
}

#endif
