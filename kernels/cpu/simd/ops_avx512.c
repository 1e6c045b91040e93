// The CPU loops for AVX-512.
#include "kernels/cpu/simd/ops.h"

#ifdef __x86_64__
#include "kernels/cpu/simd/simd_avx512.h"

#define OPS gk_avx512_ops
#include "kernels/cpu/simd/ops_body.h"
#endif
