// The CPU loops for AVX2 with FMA.
#include "kernels/cpu/ops.h"

#ifdef __x86_64__
#include <immintrin.h>

#define OPS gk_avx2_ops
#define TARGET __attribute__((target("avx2,fma")))

// 12 scores, 3 vectors of rows and 1 of a target fill the 16 registers.
enum { ROW_VECTORS = 3, TARGET_LANES = 4 };

typedef __m256 floats;
typedef __m256d doubles;

TARGET static inline floats splat(float value) {
    return _mm256_set1_ps(value);
}

TARGET static inline floats minus_product(floats sum, floats a, floats b) {
    return _mm256_fnmadd_ps(a, b, sum);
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

#include "kernels/cpu/ops_body.h"
#endif
