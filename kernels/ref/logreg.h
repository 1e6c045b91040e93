// Logistic regression in plain loops, a row at a time.
#ifndef GK_KERNELS_REF_LOGREG_H
#define GK_KERNELS_REF_LOGREG_H

#include "kernels/logreg.h"

extern const gk_logreg_kernel gk_logreg_ref_kernel;

// Writes a row's centred values, and then a 1 for the intercept.
void gk_ref_design_row(const gk_logreg_problem *problem, size_t row, double *values);

#endif
