// What limits the size of SGD's steps.
#ifndef GK_ALGO_TRAIN_SOLVERS_WIDEST_VARIANCE_H
#define GK_ALGO_TRAIN_SOLVERS_WIDEST_VARIANCE_H

#include "algo/train/problem.h"

// The largest mean square of the standardised rows along any direction, but at least 1. Every rank
// must call it, and gets the same result.
double gk_widest_variance(const gk_train_problem *problem);

#endif
