// IEEE float16 and bfloat16 as bits, for compilers and processors that have no such types.
#ifndef GK_ROWS_FLOAT16_H
#define GK_ROWS_FLOAT16_H

#include "common/portable.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

GK_INLINE float gk_float_of_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

GK_INLINE float gk_widen_bfloat16(uint16_t bits) {
    return gk_float_of_bits((uint32_t)bits << 16);
}

// Moved into float32's fields, the number is too small by the difference of the two biases.
GK_INLINE float gk_widen_float16(uint16_t bits) {
    uint32_t special = (bits & 0x7C00) == 0x7C00 ? 0x7F800000U : 0;
    uint32_t word = (uint32_t)(bits & 0x8000) << 16 | (uint32_t)(bits & 0x7FFF) << 13 | special;
    return gk_float_of_bits(word) * 0x1p112F;
}

// Rounds to the nearest 16-bit number that has this many fraction bits: 10 for float16, and 7 for
// bfloat16.
static inline uint16_t gk_round_to_16_bits(double value, int fraction_bits) {
    int bias = (1 << (14 - fraction_bits)) - 1;
    unsigned infinity = (unsigned)(2 * bias + 1) << fraction_bits;
    unsigned sign = signbit(value) ? 0x8000U : 0;
    if (!isfinite(value)) {
        return (uint16_t)(sign | infinity | (isnan(value) ? 1U << (fraction_bits - 1) : 0));
    }
    int exponent = ilogb(fmax(fabs(value), ldexp(1, 1 - bias)));
    // The leading bit of a normal number's significand adds the last 1 to the exponent's field.
    double significand = nearbyint(ldexp(fabs(value), fraction_bits - exponent));
    double bits = ldexp(exponent + bias - 1, fraction_bits) + significand;
    return (uint16_t)(sign | (unsigned)fmin(bits, infinity));
}

#endif
