// Factorises the Hessian of the penalised loss, even where columns are so nearly dependent that
// rounding in their products hides the difference between them.
#ifndef GK_ALGO_TRAIN_HESSIAN_HESSIAN_FACTOR_H
#define GK_ALGO_TRAIN_HESSIAN_HESSIAN_FACTOR_H

#include "algo/train/hessian/hessian.h"

typedef struct {
    double *diagonal;     // of the loss's Hessian, in the problem's units
    double *class_shares; // as in gk_hessian
} gk_hessian_factor;

// Writes to `factor` the square V for which V'V inverts the penalised Hessian after that has been
// scaled to a unit diagonal. A shared Hessian is scaled to that of a class with an even share.
//
// With several scores the Hessian is singular, as adding one row of parameters to every class
// changes no probability. The inverse then holds for vectors whose rows sum to zero, and its result
// is defined only up to such an addition.
gk_hessian_factor gk_factor_hessian(const gk_train_problem *problem, gk_hessian_recipe recipe,
                                    const double *parameters, double *factor);
void gk_hessian_factor_release(gk_hessian_factor *found);

#endif
