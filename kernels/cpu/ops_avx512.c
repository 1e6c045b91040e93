// The CPU loops for AVX-512.
#include "kernels/cpu/ops.h"

#ifdef __x86_64__
#include <immintrin.h>

#define OPS gk_avx512_ops
#define TARGET __attribute__((target("avx2,fma,avx512f,avx512dq")))

// 24 scores, 3 vectors of rows and 1 of a target, in 32 registers.
enum { ROW_VECTORS = 3, TARGET_LANES = 8 };

typedef __m512 floats;
typedef __m512d doubles;

TARGET static inline floats splat(float value) {
    return _mm512_set1_ps(value);
}

TARGET static inline floats minus_product(floats sum, floats a, floats b) {
    return _mm512_fnmadd_ps(a, b, sum);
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

#include "kernels/cpu/ops_body.h"
#endif
