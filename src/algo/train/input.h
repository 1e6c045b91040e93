// The statistics of the rows to train on.
#ifndef GK_ALGO_TRAIN_INPUT_H
#define GK_ALGO_TRAIN_INPUT_H

#include "algo/train/options.h"

// Those of `sparse`, or of `dense` if that is NULL. The caller frees them.
gk_column_stats *gk_stats_of_either(const gk_rows *dense, const gk_sparse_rows *sparse);

// Sets the input's `columns` and, if its model has a scaling, that model's `shift` and `scale`. The
// caller frees all three.
void gk_describe_input(gk_train_input *input);

#endif
