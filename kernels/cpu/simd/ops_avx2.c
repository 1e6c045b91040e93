// The CPU loops for AVX2 with FMA.
#include "kernels/cpu/simd/ops.h"

#ifdef __x86_64__
#include "kernels/cpu/simd/simd_avx2.h"

#define OPS gk_avx2_ops
#include "kernels/cpu/simd/ops_body.h"
#endif
