// Chooses the Hessian that is worth its cost. Costs are modelled from the problem's shape and never
// timed, so that a run can be repeated to the bit. Work is counted in multiplications on the host.
#ifndef GK_ALGO_TRAIN_HESSIAN_HESSIAN_BUDGET_H
#define GK_ALGO_TRAIN_HESSIAN_HESSIAN_BUDGET_H

#include "algo/train/hessian/hessian.h"

// The work of one loss and gradient over dense rows.
double gk_cpu_pass_work(size_t rows, size_t width, size_t classes);

// The work that the host could do in the time of one iteration on the problem's device.
double gk_iteration_work(const gk_train_problem *problem);

// The whole Hessian of all the rows, which makes a step Newton's.
gk_hessian_recipe gk_exact_hessian(const gk_train_problem *problem);

// Whether the exact Hessian is cheap enough to compute at every iteration from the first.
bool gk_newton_is_cheap(const gk_train_problem *problem);

// Whether that many exact Hessians take at most `work`.
bool gk_newton_is_affordable(const gk_train_problem *problem, size_t steps, double work);

// The best recipe that takes at most `work`, or one of no rows if no useful one does. A low loss
// means that few rows are uncertain, so that more must be sampled.
gk_hessian_recipe gk_affordable_hessian(const gk_train_problem *problem, double loss, double work);

// The recipe of a low-rank Hessian, or one of no rows if that is impossible or takes more than
// `work`.
gk_hessian_recipe gk_affordable_low_rank(const gk_train_problem *problem, double work);

// The cheapest useful recipe, or one of no rows if the rows are too wide for any.
gk_hessian_recipe gk_cheapest_hessian(const gk_train_problem *problem, double loss);

#endif
