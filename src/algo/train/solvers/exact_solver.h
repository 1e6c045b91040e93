// What the two solvers that reach the optimum, quasi-Newton and Newton-CG, have in common.
#ifndef GK_ALGO_TRAIN_SOLVERS_EXACT_SOLVER_H
#define GK_ALGO_TRAIN_SOLVERS_EXACT_SOLVER_H

#include "algo/train/solvers/solver.h"

enum { GK_DEFAULT_ITERATIONS = 10000 };

// These are shares of the objective.
#define GK_FINEST_TOL 1e-17
#define GK_VALUE_NOISE 1e-12
#define GK_ACCEPTABLE_GAP 1e-7 // when rounding allows no better

// The `settle` of both.
void gk_settle_exact_solver(gk_train_options *options, gk_train_problem *problem);

// Without a penalty, separable classes have no optimum: the loss falls for ever as the parameters
// grow.
bool gk_is_separated(const gk_train_problem *problem, const gk_iterate *iterate);

// Whether the starting model is much worse than guessing. So far from the optimum the loss is
// piecewise linear, and no method is as quick as starting again.
bool gk_is_far_start(const gk_train_problem *problem, const gk_iterate *iterate);

// Does that, as one iteration. The solver's `begin` must follow.
void gk_restart_from_prior(const gk_objective *objective, gk_iterate *iterate);

#endif
