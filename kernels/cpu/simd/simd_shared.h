// What the loops that are written once expect of an instruction set. Its simd_*.h defines these,
// and then includes this file:
//
//   TARGET                      the attribute that enables the instructions
//   TILE_VECTORS, TILE_SCALARS  the tile of sums that fits in registers
//   floats, doubles             vector types of one size
//   splat, plus_float_product, lesser, greater, lanes_not_above    on floats
//   load_fours       four floats from `at` in each of rows[0], rows[4] and so on
//   transpose_fours  transposes each 4 by 4 block of four vectors
//   load_doubles, plus_product, fold, clamp_doubles                on doubles
#ifndef GK_KERNELS_CPU_SIMD_SIMD_SHARED_H
#define GK_KERNELS_CPU_SIMD_SIMD_SHARED_H

// Arrays of vectors stay in registers only if the loops over them are unrolled.
#define UNROLLED _Pragma("GCC unroll 16")
#define ALWAYS_INLINE inline __attribute__((always_inline))

enum {
    FLOATS = sizeof(floats) / sizeof(float),
    DOUBLES = sizeof(doubles) / sizeof(double),
};

typedef float unaligned_floats __attribute__((vector_size(sizeof(floats)), aligned(4), may_alias));
typedef double unaligned_doubles
    __attribute__((vector_size(sizeof(doubles)), aligned(8), may_alias));
typedef int32_t indices __attribute__((vector_size(sizeof(floats)), aligned(4), may_alias));
typedef uint64_t double_bits __attribute__((vector_size(sizeof(doubles)), aligned(8), may_alias));

TARGET static inline floats load_floats(const float *values) {
    return *(const unaligned_floats *)values;
}

// `index` in the lanes where a is below b, and `others` elsewhere.
TARGET static inline indices where_below(floats a, floats b, int32_t index, indices others) {
    indices below = a < b;
    return (below & index) | (~below & others);
}

#endif
