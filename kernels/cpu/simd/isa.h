// The instruction sets that the CPU kernels are compiled for.
#ifndef GK_KERNELS_CPU_SIMD_ISA_H
#define GK_KERNELS_CPU_SIMD_ISA_H

#include "common/portable.h"

#include <stdbool.h>

GK_BEGIN_C

// From slowest to fastest.
#define GK_EACH_ISA(X)                                                                             \
    X(GK_ISA_BASELINE)                                                                             \
    X(GK_ISA_NEON)                                                                                 \
    X(GK_ISA_AVX2)                                                                                 \
    X(GK_ISA_AVX512)                                                                               \
    X(GK_ISA_AVX512_BF16)                                                                          \
    X(GK_ISA_AMX)

#define GK_ISA_CONSTANT(isa) isa,
typedef enum { GK_EACH_ISA(GK_ISA_CONSTANT) GK_ISA_COUNT } gk_isa;

// Older compilers lack the bfloat16 instructions.
#if defined(__x86_64__) && (__GNUC__ >= 11 || __clang_major__ >= 12)
#define GK_BFLOAT16_BUILT_IN
#endif

bool gk_isa_usable(gk_isa isa);
gk_isa gk_isa_best(void);

GK_END_C

#endif
