// The threaded, vectorised back ends for logistic regression. All give the same bits.
#ifndef GK_KERNELS_CPU_LOGREG_LOGREG_H
#define GK_KERNELS_CPU_LOGREG_LOGREG_H

#include "kernels/cpu/simd/isa.h"
#include "kernels/logreg.h"

// One for each instruction set. Only those that are usable may be opened.
extern const gk_logreg_kernel gk_logreg_cpu_kernels[GK_ISA_COUNT];

// The epoch of those back ends.
void gk_cpu_epoch(const gk_logreg_problem *problem, gk_isa isa, const gk_epoch *epoch,
                  double *parameters);

#endif
