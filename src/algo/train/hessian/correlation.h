// A quick test of whether the columns' variances alone describe the curvature.
#ifndef GK_ALGO_TRAIN_HESSIAN_CORRELATION_H
#define GK_ALGO_TRAIN_HESSIAN_CORRELATION_H

#include "algo/train/problem.h"

// Returns whether a sample of this many rows, with the penalty, has in every direction at least a
// tenth of the curvature that the variances predict. With four rows for each column, sampling noise
// alone leaves a quarter (the lower edge of the Marchenko-Pastur law).
bool gk_columns_are_uncorrelated(const gk_train_problem *problem, size_t sample_rows);

#endif
