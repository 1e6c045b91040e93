// The mini-batch loops for AVX2.
#include "kernels/cpu/kmeans/minibatch/loops.h"

#ifdef __x86_64__
#include "kernels/cpu/simd/simd_avx2.h"

enum { PANELS = 4, TILE_POINTS = 2, BYTE_OFFSET = 0 };

// The instruction needs one factor unsigned, so its sign goes to the other. Flipping the bits does
// that on any port, where negating would compete with the multiplications, and errs by the negative
// bytes of `b`. Two products of 127 and -128 do not saturate.
TARGET static inline indices plus_byte_products(indices sums, indices a, indices b) {
    __m256i signs = _mm256_cmpgt_epi8(_mm256_setzero_si256(), (__m256i)b);
    __m256i pairs = _mm256_maddubs_epi16(_mm256_abs_epi8((__m256i)b), (__m256i)a ^ signs);
    return sums + (indices)_mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
}

#define LOOPS gk_minibatch_avx2_loops
#include "kernels/cpu/kmeans/minibatch/loops_body.h"
#endif
