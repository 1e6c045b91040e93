// Inverts a positive definite matrix by Cholesky factorisation, in a form that rounding cannot make
// indefinite.
//
// If `spread` is not NULL, every rank makes the call with the same matrix, and they share the work.
// The bits depend on neither the ranks nor the threads.
#ifndef GK_ALGO_TRAIN_HESSIAN_CHOLESKY_H
#define GK_ALGO_TRAIN_HESSIAN_CHOLESKY_H

#include "rows/spread.h"

// Writes the lower triangular V for which V'V is the inverse of the matrix, or of the matrix plus
// the smallest ridge that rounding needs. The matrix has ones on its diagonal, a side that is a
// multiple of GK_PITCH_STEP, and only its upper triangle is read.
void gk_inverse_factor(const gk_spread *spread, const double *matrix, size_t side, double *factor);

// Multiplies the upper triangle's rows and columns by `scales`, and puts ones on its diagonal.
void gk_scale_to_unit_diagonal(double *matrix, size_t side, const double *scales);

// Reads the matrix as gk_inverse_factor does, except that it may have any diagonal, and overwrites
// it.
bool gk_is_positive_definite(const gk_spread *spread, double *matrix, size_t side);

#endif
