// The mini-batch loops for AVX-512 with its instructions for neural networks.
#include "kernels/cpu/kmeans/minibatch/loops.h"

#ifdef __x86_64__
#define FURTHER_FEATURES ",avx512vnni"
#include "kernels/cpu/simd/simd_avx512.h"

enum { PANELS = 4, TILE_POINTS = 6, BYTE_OFFSET = 128 };

// Given the intrinsic, GCC 12 copies each sum to another register and back.
TARGET static inline indices plus_byte_products(indices sums, indices a, indices b) {
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
}

#define LOOPS gk_minibatch_vnni_loops
#include "kernels/cpu/kmeans/minibatch/loops_body.h"
#endif
