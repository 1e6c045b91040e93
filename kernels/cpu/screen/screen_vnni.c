// The int8 screen in AVX-512 registers.
#include "kernels/cpu/simd/ops.h"

#ifdef GK_BFLOAT16_BUILT_IN
#define FURTHER_FEATURES ",avx512vnni"
#include "kernels/cpu/simd/simd_avx512.h"

static const gk_screen_format screen_format = GK_SCREEN_INT8;

// Given the intrinsic, GCC 12 copies each sum to another register and back.
TARGET static inline floats plus_word_product(floats sum, floats rows, floats target) {
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(rows), "v"(target));
    return sum;
}

#include "kernels/cpu/screen/register_tile.h"
#include "kernels/cpu/screen/screen_body.h"

const gk_screen_ops gk_vnni_screen = SCREEN_OPS;
#endif
