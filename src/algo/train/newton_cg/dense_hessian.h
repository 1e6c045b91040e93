// The loss's whole Hessian as a matrix, for dense rows on the CPU. With few parameters, forming it
// takes far less than the passes that conjugate gradients would make under an L1 penalty.
#ifndef GK_ALGO_TRAIN_NEWTON_CG_DENSE_HESSIAN_H
#define GK_ALGO_TRAIN_NEWTON_CG_DENSE_HESSIAN_H

#include "algo/train/hessian/hessian.h"
#include "algo/train/newton_cg/loss.h"

bool gk_dense_hessian_pays(const gk_loss *loss);

// At a solver's parameters. Every rank must call it. Release it with gk_hessian_release.
gk_hessian gk_dense_hessian_at(gk_loss *loss, const double *parameters);

// As gk_loss_hessian_product, on the whole design.
double gk_dense_hessian_product(const gk_loss *loss, const gk_hessian *hessian,
                                const double *direction, double *product);

#endif
