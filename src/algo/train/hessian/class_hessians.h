// A block-Jacobi preconditioner: one Hessian for each class, which are the diagonal blocks of the
// whole Hessian, for problems where that is too large. Each class is uncertain among its own kind
// of rows, which a shared Hessian blurs. These only give directions, and never judge convergence.
#ifndef GK_ALGO_TRAIN_HESSIAN_CLASS_HESSIANS_H
#define GK_ALGO_TRAIN_HESSIAN_CLASS_HESSIANS_H

#include "algo/train/problem.h"

typedef struct {
    size_t rows;    // to sample for each class; 0 for no estimate
    double *anchor; // the parameters at which they are estimated
    double *scales; // D, as a vector
    float *factors; // each class's lower triangular V, for which D V'V D is the inverse
} gk_class_hessians;

// The largest sample for each class that takes at most `work`, or 0 if no useful one does.
size_t gk_affordable_class_rows(const gk_train_problem *problem, double work);

// Estimates the Hessians from `rows` rows each, at `anchor`. Leaves `factors` NULL if a class has
// no uncertain rows, or if columns are so nearly dependent that only hessian_factor.h can tell them
// apart.
void gk_class_hessians_compute(gk_class_hessians *hessians, const gk_train_problem *problem);

// Multiplies each class's row of `vector`, on the host, by the inverse of that class's Hessian.
void gk_class_hessians_apply(const gk_class_hessians *hessians, const gk_train_problem *problem,
                             double *vector);

// Frees everything but the anchor, and sets `rows` to 0.
void gk_class_hessians_drop(gk_class_hessians *hessians);

#endif
