// An estimate of the Hessian's inverse on the host: D V'V D, for a diagonal D and a square V.
// With a Hessian that the classes share, V undoes correlations between columns. With the whole
// Hessian of all the rows, applying it gives Newton's step. A low-rank one is D (I - Q'Q) D.
#ifndef GK_ALGO_TRAIN_HESSIAN_INVERSE_HESSIAN_H
#define GK_ALGO_TRAIN_HESSIAN_INVERSE_HESSIAN_H

#include "algo/train/hessian/hessian.h"

typedef struct {
    gk_hessian_recipe recipe;
    double *anchor; // the parameters at which the recipe is followed
    double *scales; // D, as a vector
    double
        *factors; // V and then V'; NULL for a recipe of no rows, which uses the columns' variances
    size_t side;  // of the factors; 0 without them
    double *low_rank; // Q, in place of the factors
} gk_inverse_hessian;

// Whether a Hessian of this kind is small enough to invert.
bool gk_can_invert_hessian(const gk_train_problem *problem, bool is_whole);

// Allocates the anchor and the scales. The recipe has no rows.
gk_inverse_hessian gk_inverse_hessian_open(const gk_train_problem *problem);
void gk_inverse_hessian_close(gk_inverse_hessian *inverse);

// Estimates the Hessian by the recipe at the anchor, and inverts it. Every rank must call it.
void gk_inverse_hessian_compute(gk_inverse_hessian *inverse, const gk_train_problem *problem);

#endif
