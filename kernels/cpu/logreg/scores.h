// The CPU back ends of kernels/scores.h.
#ifndef GK_KERNELS_CPU_LOGREG_SCORES_H
#define GK_KERNELS_CPU_LOGREG_SCORES_H

#include "kernels/cpu/simd/isa.h"
#include "kernels/scores.h"

// One for each instruction set. Only those that are usable may be opened.
extern const gk_score_kernel gk_score_cpu_kernels[GK_ISA_COUNT];

#endif
