// The CPU loops for AVX-512.
#include "kernels/cpu/ops.h"

#ifdef __x86_64__
#include "kernels/cpu/simd_avx512.h"

#define OPS gk_avx512_ops
#include "kernels/cpu/ops_body.h"
#endif
