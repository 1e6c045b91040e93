// The inverse of the shared Hessian where rows are far fewer than columns. It is then the penalty
// plus a matrix of low rank, and only a matrix with a row and a column for each data row has to be
// factorised.
#ifndef GK_ALGO_TRAIN_HESSIAN_LOW_RANK_H
#define GK_ALGO_TRAIN_HESSIAN_LOW_RANK_H

#include "algo/train/hessian/hessian.h"
#include "runtime/region.h"

// Whether the problem has a penalty, and few enough rows for this to be possible.
bool gk_low_rank_suits(const gk_train_problem *problem);

// Returns Q and writes the vector D, for which D (I - Q'Q) D is that inverse. Release Q with
// gk_free_big.
double *gk_low_rank_inverse(const gk_train_problem *problem, gk_hessian_recipe recipe,
                            const double *parameters, double *scales);

// Multiplies each class's row of `vector`, on the host, by I - Q'Q.
void gk_low_rank_apply(const gk_train_problem *problem, const double *low_rank, double *vector);

#endif
