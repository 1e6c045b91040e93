// Four-lane vectors for passes that memory bounds, where wider ones would gain nothing.
#ifndef GK_ROWS_SIMD_H
#define GK_ROWS_SIMD_H

#include <stdint.h>

// Each may point into an array of its elements, at any element.
typedef float gk_f32x4 __attribute__((vector_size(16), aligned(4), may_alias));
typedef int32_t gk_i32x4 __attribute__((vector_size(16), aligned(4), may_alias));
typedef double gk_f64x4 __attribute__((vector_size(32), aligned(8), may_alias));
typedef int64_t gk_i64x4 __attribute__((vector_size(32), aligned(8), may_alias));
typedef uint64_t gk_u64x4 __attribute__((vector_size(32), aligned(8), may_alias));

// Macros, because the calling convention for these vectors depends on the instruction set. GCC
// makes one instruction of the first, and three of __builtin_convertvector.
#define GK_WIDEN_FOUR(floats) ((gk_f64x4){(floats)[0], (floats)[1], (floats)[2], (floats)[3]})
#define GK_SELECT_F64X4(mask, chosen, other)                                                       \
    ((gk_f64x4)(((mask) & (gk_i64x4)(chosen)) | (~(mask) & (gk_i64x4)(other))))

// Compiles a function a second time for processors with `feature`; the loader picks one. Both give
// the same bits. ThreadSanitizer is not yet running when the loader does so.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) &&                            \
    !defined(__SANITIZE_THREAD__)
#define GK_ALSO_FOR(feature) __attribute__((target_clones(feature, "default")))
#else
#define GK_ALSO_FOR(feature)
#endif

#endif
