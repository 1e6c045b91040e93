// The threaded, vectorised back ends of kernels/design.h. Every instruction set gives the same
// bits.
#ifndef GK_KERNELS_CPU_LOGREG_DESIGN_H
#define GK_KERNELS_CPU_LOGREG_DESIGN_H

#include "kernels/design.h"

extern const gk_design_kernel gk_dense_design_kernel;
extern const gk_design_kernel gk_sparse_design_kernel;

// The epoch of the second.
void gk_sparse_epoch(const gk_logreg_problem *problem, const gk_epoch *epoch, double *by_column);

#endif
