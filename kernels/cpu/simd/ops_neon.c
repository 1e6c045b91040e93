// The CPU loops for NEON.
#include "kernels/cpu/simd/ops.h"

#ifdef __aarch64__
#include "kernels/cpu/simd/simd_neon.h"

#define OPS gk_neon_ops
#include "kernels/cpu/simd/ops_body.h"
#endif
