// The CPU loops for any processor.
#include "kernels/cpu/simd/simd_baseline.h"

#define OPS gk_baseline_ops
#include "kernels/cpu/simd/ops_body.h"
