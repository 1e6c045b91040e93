// The vector operations of simd_shared.h, for AVX2 with FMA.
#ifndef GK_KERNELS_CPU_SIMD_SIMD_AVX2_H
#define GK_KERNELS_CPU_SIMD_SIMD_AVX2_H

#include <immintrin.h>
#include <stdint.h>

#define TARGET __attribute__((target("avx2,fma")))

// 12 sums, 3 vectors of one factor and 1 of the other fill the 16 registers.
enum { TILE_VECTORS = 3, TILE_SCALARS = 4 };

typedef __m256 floats;
typedef __m256d doubles;

TARGET static inline floats splat(float value) {
    return _mm256_set1_ps(value);
}

TARGET static inline floats plus_float_product(floats sum, floats a, floats b) {
    return _mm256_fmadd_ps(a, b, sum);
}

TARGET static inline floats lesser(floats a, floats b) {
    return _mm256_min_ps(a, b);
}

TARGET static inline floats greater(floats a, floats b) {
    return _mm256_max_ps(a, b);
}

TARGET static inline uint64_t lanes_not_above(floats values, floats limits) {
    return (uint64_t)_mm256_movemask_ps(_mm256_cmp_ps(values, limits, _CMP_NGT_UQ));
}

// Lanes from `count` are zero.
TARGET static inline doubles load_doubles(const double *values, size_t count) {
    if (count >= 4) {
        return _mm256_loadu_pd(values);
    }
    __m256i lanes = _mm256_setr_epi64x(0, 1, 2, 3);
    return _mm256_maskload_pd(values,
                              _mm256_cmpgt_epi64(_mm256_set1_epi64x((long long)count), lanes));
}

TARGET static inline doubles plus_product(doubles sum, doubles a, doubles b) {
    return _mm256_fmadd_pd(a, b, sum);
}

TARGET static inline double fold(doubles lanes) {
    __m128d two = _mm256_castpd256_pd128(lanes) + _mm256_extractf128_pd(lanes, 1);
    return two[0] + two[1];
}

TARGET static inline floats load_fours(const float *const *rows, size_t at) {
    return _mm256_set_m128(_mm_loadu_ps(rows[4] + at), _mm_loadu_ps(rows[0] + at));
}

TARGET static inline void transpose_fours(floats four[4]) {
    floats low[2] = {_mm256_unpacklo_ps(four[0], four[1]), _mm256_unpacklo_ps(four[2], four[3])};
    floats high[2] = {_mm256_unpackhi_ps(four[0], four[1]), _mm256_unpackhi_ps(four[2], four[3])};
    four[0] = _mm256_shuffle_ps(low[0], low[1], 0x44);
    four[1] = _mm256_shuffle_ps(low[0], low[1], 0xee);
    four[2] = _mm256_shuffle_ps(high[0], high[1], 0x44);
    four[3] = _mm256_shuffle_ps(high[0], high[1], 0xee);
}

TARGET static inline doubles clamp_doubles(doubles values, double limit) {
    return _mm256_max_pd(_mm256_min_pd(values, _mm256_set1_pd(limit)), _mm256_set1_pd(-limit));
}

#include "kernels/cpu/simd/simd_shared.h"

#endif
