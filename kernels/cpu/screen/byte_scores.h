// What the two kinds of tile need for the int8 format.
#ifndef GK_KERNELS_CPU_SCREEN_BYTE_SCORES_H
#define GK_KERNELS_CPU_SCREEN_BYTE_SCORES_H

#include "kernels/cpu/screen/screen.h"

// `sums` has the bits of integer products, which the two vectors' units bring back to the frame's.
TARGET static ALWAYS_INLINE floats scores_of_sums(floats sums, floats row_units, float target_unit,
                                                  float bias) {
    floats products = __builtin_convertvector((indices)sums, floats) * row_units;
    return plus_float_product(splat(bias), products, splat(target_unit));
}

#endif
