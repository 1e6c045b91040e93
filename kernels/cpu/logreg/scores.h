// The CPU back ends of kernels/scores.h.
#ifndef GK_KERNELS_CPU_LOGREG_SCORES_H
#define GK_KERNELS_CPU_LOGREG_SCORES_H

#include "kernels/cpu/simd/isa.h"
#include "kernels/scores.h"

// For an instruction set that is usable.
const gk_score_kernel *gk_score_cpu_kernel(gk_isa isa);

#endif
