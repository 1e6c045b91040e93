// The statistics of the rows to train on.
#ifndef GK_ALGO_TRAIN_INPUT_H
#define GK_ALGO_TRAIN_INPUT_H

#include "algo/train/options.h"

// Sets the input's `columns` and, if its model has a scaling, that model's `shift` and `scale`. The
// caller frees all three.
void gk_describe_input(gk_train_input *input);

#endif
