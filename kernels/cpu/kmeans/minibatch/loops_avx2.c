// The mini-batch loops for AVX2.
#include "kernels/cpu/kmeans/minibatch/loops.h"

#ifdef __x86_64__
#include "kernels/cpu/simd/simd_avx2.h"

enum { PANELS = 2, TILE_POINTS = 4, BYTE_OFFSET = 0 };

// The instruction needs one factor unsigned, so its sign goes to the other. Two products of values
// within 127 do not saturate.
TARGET static inline indices plus_byte_products(indices sums, indices a, indices b) {
    __m256i pairs =
        _mm256_maddubs_epi16(_mm256_abs_epi8((__m256i)b), _mm256_sign_epi8((__m256i)a, (__m256i)b));
    return sums + (indices)_mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
}

#define LOOPS gk_minibatch_avx2_loops
#include "kernels/cpu/kmeans/minibatch/loops_body.h"
#endif
