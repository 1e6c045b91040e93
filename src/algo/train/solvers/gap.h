// Estimates of the optimality gap, which is how far the objective is above its minimum, from one
// gradient. L-BFGS's own estimate cannot be trusted: it knows only the directions that it has
// tried, and one far row can shrink all its steps. Each function overwrites `scratch`.
#ifndef GK_ALGO_TRAIN_SOLVERS_GAP_H
#define GK_ALGO_TRAIN_SOLVERS_GAP_H

#include "algo/train/solvers/preconditioner.h"

// Half the squared Newton decrement, g'Pg / 2, with the preconditioner P in place of the Hessian's
// inverse (Boyd and Vandenberghe, Convex Optimization, 9.5).
double gk_gap_by_preconditioner(const gk_preconditioner *preconditioner, const double *gradient,
                                double *scratch);

// An upper bound on the gap, for use with a diagonal or low-rank preconditioner. The estimate above
// may then miss a gain that lies between two similar columns, or behind a far value.
double gk_gap_without_hessian(const gk_preconditioner *preconditioner, const double *gradient,
                              double *scratch);

#endif
