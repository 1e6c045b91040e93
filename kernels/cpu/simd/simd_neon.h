// The vector operations of simd_shared.h, for 64-bit Arm.
#ifndef GK_KERNELS_CPU_SIMD_SIMD_NEON_H
#define GK_KERNELS_CPU_SIMD_SIMD_NEON_H

#include <arm_neon.h>
#include <stddef.h>

#define TARGET

// 24 sums, 3 vectors of one factor and 1 of the other, in 32 registers.
enum { TILE_VECTORS = 3, TILE_SCALARS = 8 };

typedef float32x4_t floats;
typedef float64x2_t doubles;

static inline floats splat(float value) {
    return vdupq_n_f32(value);
}

static inline floats plus_float_product(floats sum, floats a, floats b) {
    return vfmaq_f32(sum, a, b);
}

static inline floats lesser(floats a, floats b) {
    return vminq_f32(a, b);
}

static inline floats greater(floats a, floats b) {
    return vmaxq_f32(a, b);
}

static inline uint64_t lanes_not_above(floats values, floats limits) {
    return vaddvq_u32(vbicq_u32((uint32x4_t){1, 2, 4, 8}, vcgtq_f32(values, limits)));
}

// Lanes from `count`, which is at least 1, are zero.
static inline doubles load_doubles(const double *values, size_t count) {
    return count >= 2 ? vld1q_f64(values) : (doubles){values[0], 0};
}

static inline doubles plus_product(doubles sum, doubles a, doubles b) {
    return vfmaq_f64(sum, a, b);
}

static inline double fold(doubles lanes) {
    return vaddvq_f64(lanes);
}

static inline floats load_fours(const float *const *rows, size_t at) {
    return vld1q_f32(rows[0] + at);
}

static inline void transpose_fours(floats four[4]) {
    floats low[2] = {vzip1q_f32(four[0], four[2]), vzip1q_f32(four[1], four[3])};
    floats high[2] = {vzip2q_f32(four[0], four[2]), vzip2q_f32(four[1], four[3])};
    four[0] = vzip1q_f32(low[0], low[1]);
    four[1] = vzip2q_f32(low[0], low[1]);
    four[2] = vzip1q_f32(high[0], high[1]);
    four[3] = vzip2q_f32(high[0], high[1]);
}

static inline doubles clamp_doubles(doubles values, double limit) {
    return vmaxq_f64(vminq_f64(values, vdupq_n_f64(limit)), vdupq_n_f64(-limit));
}

#include "kernels/cpu/simd/simd_shared.h"

#endif
