// The CPU loops for AVX2 with FMA.
#include "kernels/cpu/ops.h"

#ifdef __x86_64__
#include "kernels/cpu/simd_avx2.h"

#define OPS gk_avx2_ops
#include "kernels/cpu/ops_body.h"
#endif
