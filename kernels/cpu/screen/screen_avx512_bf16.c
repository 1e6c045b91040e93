// The bfloat16 screen in AVX-512 registers.
#include "kernels/cpu/simd/ops.h"

#ifdef GK_BFLOAT16_BUILT_IN
#define FURTHER_FEATURES ",avx512bf16"
#include "kernels/cpu/simd/simd_avx512.h"

static const gk_screen_format screen_format = GK_SCREEN_BFLOAT16;

TARGET static inline floats plus_word_product(floats sum, floats a, floats b) {
    return _mm512_dpbf16_ps(sum, (__m512bh)a, (__m512bh)b);
}

#include "kernels/cpu/screen/register_tile.h"
#include "kernels/cpu/screen/screen_body.h"

const gk_screen_ops gk_avx512_bf16_screen = SCREEN_OPS;
#endif
