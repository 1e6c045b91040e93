// The vector operations of simd_shared.h, for any processor, on 16 bytes.
#ifndef GK_KERNELS_CPU_SIMD_SIMD_BASELINE_H
#define GK_KERNELS_CPU_SIMD_SIMD_BASELINE_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>

#define TARGET

enum { TILE_VECTORS = 2, TILE_SCALARS = 4 };

typedef float floats __attribute__((vector_size(16)));
typedef double doubles __attribute__((vector_size(16)));
typedef int32_t masks __attribute__((vector_size(16)));

static inline floats splat(float value) {
    return (floats){value, value, value, value};
}

static inline floats plus_float_product(floats sum, floats a, floats b) {
    return sum + a * b;
}

// On the other instruction sets the one above is fused already.
#define plus_fused_float_product fused_product
static inline floats fused_product(floats sum, floats a, floats b) {
    return (floats){fmaf(a[0], b[0], sum[0]), fmaf(a[1], b[1], sum[1]), fmaf(a[2], b[2], sum[2]),
                    fmaf(a[3], b[3], sum[3])};
}

static inline floats choose(masks mask, floats chosen, floats other) {
    return (floats)((mask & (masks)chosen) | (~mask & (masks)other));
}

static inline floats lesser(floats a, floats b) {
    return choose(a < b, a, b);
}

static inline floats greater(floats a, floats b) {
    return choose(a > b, a, b);
}

static inline uint64_t lanes_not_above(floats values, floats limits) {
    masks bits = ~(values > limits) & (masks){1, 2, 4, 8};
    return (uint64_t)(bits[0] | bits[1] | bits[2] | bits[3]);
}

// Lanes from `count`, which is at least 1, are zero.
static inline doubles load_doubles(const double *values, size_t count) {
    return (doubles){values[0], count > 1 ? values[1] : 0};
}

static inline doubles plus_product(doubles sum, doubles a, doubles b) {
    return (doubles){fma(a[0], b[0], sum[0]), fma(a[1], b[1], sum[1])};
}

static inline double fold(doubles lanes) {
    return lanes[0] + lanes[1];
}

static inline floats load_fours(const float *const *rows, size_t at) {
    floats four;
    __builtin_memcpy(&four, rows[0] + at, sizeof four);
    return four;
}

static inline void transpose_fours(floats four[4]) {
    const floats from[4] = {four[0], four[1], four[2], four[3]};
    for (int lane = 0; lane < 4; lane++) {
        four[lane] = (floats){from[0][lane], from[1][lane], from[2][lane], from[3][lane]};
    }
}

static inline doubles clamp_doubles(doubles values, double limit) {
    for (int lane = 0; lane < 2; lane++) {
        values[lane] = values[lane] < limit ? values[lane] : limit;
        values[lane] = values[lane] > -limit ? values[lane] : -limit;
    }
    return values;
}

#include "kernels/cpu/simd/simd_shared.h"

#endif
