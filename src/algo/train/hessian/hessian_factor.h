// Factorises the Hessian of the penalised loss, even where columns are so nearly dependent that
// their products round the difference away.
#ifndef GK_ALGO_TRAIN_HESSIAN_HESSIAN_FACTOR_H
#define GK_ALGO_TRAIN_HESSIAN_HESSIAN_FACTOR_H

#include "algo/train/hessian/hessian.h"

typedef struct {
    double *diagonal;     // of the loss's Hessian, in the problem's units
    double *class_shares; // as in gk_hessian
} gk_hessian_factor;

// Writes the square V for which V'V inverts the penalised Hessian, once that is scaled by its
// diagonal. A shared Hessian is that of a class with an even share. With several scores, the
// inverse holds for vectors whose lines sum to zero, and up to a line that is added to them all.
gk_hessian_factor gk_factor_hessian(const gk_train_problem *problem, gk_hessian_recipe recipe,
                                    const double *parameters, double *factor);
void gk_hessian_factor_release(gk_hessian_factor *found);

#endif
