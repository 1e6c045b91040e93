// The CPU loops for NEON.
#include "kernels/cpu/ops.h"

#ifdef __aarch64__
#include "kernels/cpu/simd_neon.h"

#define OPS gk_neon_ops
#include "kernels/cpu/ops_body.h"
#endif
