// Which Hessian is worth its cost. The costs are modelled from the problem's shape, never timed, so
// that a run can be repeated to the bit. Work is counted in the host's multiplications.
#ifndef GK_ALGO_TRAIN_HESSIAN_HESSIAN_BUDGET_H
#define GK_ALGO_TRAIN_HESSIAN_HESSIAN_BUDGET_H

#include "algo/train/hessian/hessian.h"

double gk_cpu_pass_work(size_t rows, size_t width, size_t classes);

// What the host could do during one iteration on the problem's device.
double gk_iteration_work(const gk_train_problem *problem);

// The whole Hessian of all the rows, which makes a step Newton's.
gk_hessian_recipe gk_exact_hessian(const gk_train_problem *problem);

// Whether that is cheap enough to have at every iteration from the first.
bool gk_newton_is_cheap(const gk_train_problem *problem);

bool gk_newton_is_affordable(const gk_train_problem *problem, size_t steps, double work);

// The best estimate that takes at most `work`; one of no rows if none that is any use does. A low
// loss means that few rows are in doubt, so that more must be looked at.
gk_hessian_recipe gk_affordable_hessian(const gk_train_problem *problem, double loss, double work);

// A low-rank Hessian, or one of no rows if that is not possible for `work`.
gk_hessian_recipe gk_affordable_low_rank(const gk_train_problem *problem, double work);

// The cheapest that is any use, or one of no rows if the rows are too wide.
gk_hessian_recipe gk_cheapest_hessian(const gk_train_problem *problem, double loss);

#endif
