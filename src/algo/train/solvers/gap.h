// How far the objective is above its optimum, judged from one gradient. L-BFGS cannot be trusted
// with that: it knows only the directions that it has tried, and one far row can shrink all its
// steps. Each function overwrites `scratch`.
#ifndef GK_ALGO_TRAIN_SOLVERS_GAP_H
#define GK_ALGO_TRAIN_SOLVERS_GAP_H

#include "algo/train/solvers/preconditioner.h"

// What a step would gain if the preconditioner were the Hessian's inverse.
double gk_gap_by_preconditioner(const gk_preconditioner *preconditioner, const double *gradient,
                                double *scratch);

// An upper bound for a diagonal or low-rank preconditioner, which may see no gain between two
// similar columns nor behind a far value.
double gk_gap_without_hessian(const gk_preconditioner *preconditioner, const double *gradient,
                              double *scratch);

#endif
