// The vector operations of simd_shared.h, for AVX-512.
#ifndef GK_KERNELS_CPU_SIMD_SIMD_AVX512_H
#define GK_KERNELS_CPU_SIMD_SIMD_AVX512_H

#include <immintrin.h>
#include <stdint.h>

#ifndef FURTHER_FEATURES
#define FURTHER_FEATURES ""
#endif
#define TARGET                                                                                     \
    __attribute__((target("avx2,fma,avx512f,avx512dq,avx512vl,avx512bw" FURTHER_FEATURES)))

// 24 sums, 3 vectors of one factor and 1 of the other, in 32 registers.
enum { TILE_VECTORS = 3, TILE_SCALARS = 8 };

typedef __m512 floats;
typedef __m512d doubles;

TARGET static inline floats splat(float value) {
    return _mm512_set1_ps(value);
}

TARGET static inline floats plus_float_product(floats sum, floats a, floats b) {
    return _mm512_fmadd_ps(a, b, sum);
}

TARGET static inline floats lesser(floats a, floats b) {
    return _mm512_min_ps(a, b);
}

TARGET static inline floats greater(floats a, floats b) {
    return _mm512_max_ps(a, b);
}

TARGET static inline uint64_t lanes_not_above(floats values, floats limits) {
    return _mm512_cmp_ps_mask(values, limits, _CMP_NGT_UQ);
}

// Lanes from `count` are zero.
TARGET static inline doubles load_doubles(const double *values, size_t count) {
    if (count >= 8) {
        return _mm512_loadu_pd(values);
    }
    return _mm512_maskz_loadu_pd((__mmask8)((1U << count) - 1), values);
}

TARGET static inline doubles plus_product(doubles sum, doubles a, doubles b) {
    return _mm512_fmadd_pd(a, b, sum);
}

TARGET static inline double fold(doubles lanes) {
    __m256d four = _mm512_castpd512_pd256(lanes) + _mm512_extractf64x4_pd(lanes, 1);
    __m128d two = _mm256_castpd256_pd128(four) + _mm256_extractf128_pd(four, 1);
    return two[0] + two[1];
}

TARGET static inline floats load_fours(const float *const *rows, size_t at) {
    floats fours = _mm512_castps128_ps512(_mm_loadu_ps(rows[0] + at));
    fours = _mm512_insertf32x4(fours, _mm_loadu_ps(rows[4] + at), 1);
    fours = _mm512_insertf32x4(fours, _mm_loadu_ps(rows[8] + at), 2);
    return _mm512_insertf32x4(fours, _mm_loadu_ps(rows[12] + at), 3);
}

TARGET static inline void transpose_fours(floats four[4]) {
    floats low[2] = {_mm512_unpacklo_ps(four[0], four[1]), _mm512_unpacklo_ps(four[2], four[3])};
    floats high[2] = {_mm512_unpackhi_ps(four[0], four[1]), _mm512_unpackhi_ps(four[2], four[3])};
    four[0] = _mm512_shuffle_ps(low[0], low[1], 0x44);
    four[1] = _mm512_shuffle_ps(low[0], low[1], 0xee);
    four[2] = _mm512_shuffle_ps(high[0], high[1], 0x44);
    four[3] = _mm512_shuffle_ps(high[0], high[1], 0xee);
}

TARGET static inline doubles clamp_doubles(doubles values, double limit) {
    return _mm512_max_pd(_mm512_min_pd(values, _mm512_set1_pd(limit)), _mm512_set1_pd(-limit));
}

#include "kernels/cpu/simd/simd_shared.h"

#endif
