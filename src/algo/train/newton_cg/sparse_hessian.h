// The loss's Hessian over a working set of sparse columns, for two classes on the CPU. Conjugate
// gradients multiply by it dozens of times, so it is put in the form that makes that quickest. Its
// entries have only the precision of float32.
#ifndef GK_ALGO_TRAIN_NEWTON_CG_SPARSE_HESSIAN_H
#define GK_ALGO_TRAIN_NEWTON_CG_SPARSE_HESSIAN_H

#include "algo/train/newton_cg/loss.h"

typedef struct gk_sparse_hessian gk_sparse_hessian;

// NULL if the problem is of another kind. Every rank must make each call.
gk_sparse_hessian *gk_sparse_hessian_open(gk_loss *loss);
void gk_sparse_hessian_close(gk_sparse_hessian *hessian); // accepts NULL

// Makes it that of `count` rising columns, of which the last is the intercept's, at the point that
// the loss was last evaluated at.
void gk_sparse_hessian_update(gk_sparse_hessian *hessian, const uint32_t *columns, size_t count);

// As gk_loss_hessian_product.
double gk_sparse_hessian_product(gk_sparse_hessian *hessian, const double *direction,
                                 double *product);

#endif
