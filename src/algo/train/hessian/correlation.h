// A quick test of whether the columns' spreads alone describe the rows.
#ifndef GK_ALGO_TRAIN_HESSIAN_CORRELATION_H
#define GK_ALGO_TRAIN_HESSIAN_CORRELATION_H

#include "algo/train/problem.h"

// Whether a sample of this many rows, with the penalty, has in every direction at least a tenth of
// the curvature that the spreads predict. With four rows for each column, noise alone leaves a
// quarter.
bool gk_columns_are_uncorrelated(const gk_train_problem *problem, size_t sample_rows);

#endif
