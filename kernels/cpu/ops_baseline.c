// The CPU loops for any processor.
#include "kernels/cpu/simd_baseline.h"

#define OPS gk_baseline_ops
#include "kernels/cpu/ops_body.h"
