// Which Hessian is worth its cost. The costs are modelled from the problem's shape, never timed, so
// that a run can be repeated to the bit. Work is counted in the host's multiplications.
#ifndef GK_ALGO_TRAIN_HESSIAN_BUDGET_H
#define GK_ALGO_TRAIN_HESSIAN_BUDGET_H

#include "algo/train/hessian.h"

double gk_cpu_pass_work(size_t rows, size_t width, size_t classes);

// What the host could do during one iteration on the problem's device.
double gk_iteration_work(const gk_train_problem *problem);

// Whether the whole Hessian of all the rows is cheap enough to have at every iteration.
bool gk_newton_is_cheap(const gk_train_problem *problem);

// The best estimate that takes at most `work`; one of no rows if none that is any use does. A low
// loss means that few rows are in doubt, so that more must be looked at.
gk_hessian_recipe gk_affordable_hessian(const gk_train_problem *problem, double loss, double work);

// The cheapest that is any use, or one of no rows if the rows are too wide.
gk_hessian_recipe gk_cheapest_hessian(const gk_train_problem *problem, double loss);

#endif
