// A preconditioner with a Hessian for each class: the diagonal blocks of the whole one, where that
// is too large. Each class is in doubt among its own kind of rows, which a shared Hessian blurs. It
// only gives directions, and has no say in convergence.
#ifndef GK_ALGO_TRAIN_HESSIAN_CLASS_HESSIANS_H
#define GK_ALGO_TRAIN_HESSIAN_CLASS_HESSIANS_H

#include "algo/train/problem.h"

typedef struct {
    size_t rows;    // to sample for each class; 0 for no estimate
    double *anchor; // the parameters at which they are estimated
    double *scales; // D, as a vector
    float *factors; // each class's lower triangular V, for which D V'V D is the inverse
} gk_class_hessians;

// The most rows for each class that take at most `work`; 0 if none that are any use do.
size_t gk_affordable_class_rows(const gk_train_problem *problem, double work);

// Estimates them from `rows` at `anchor`. Leaves no factors if a class has no rows in doubt,
// or if columns are so nearly dependent that only hessian_factor.h can tell them apart.
void gk_class_hessians_compute(gk_class_hessians *hessians, const gk_train_problem *problem);

void gk_class_hessians_apply(const gk_class_hessians *hessians, const gk_train_problem *problem,
                             double *vector);

// Frees all but the anchor, and leaves no rows.
void gk_class_hessians_drop(gk_class_hessians *hessians);

#endif
