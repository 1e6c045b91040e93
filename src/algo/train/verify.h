// --verify for training.
#ifndef GK_ALGO_TRAIN_VERIFY_H
#define GK_ALGO_TRAIN_VERIFY_H

#include "algo/train/training.h"

// Whether the job's kernel and the reference code agree, to rounding, on the loss and the gradient
// of `count` sampled rows at the iterate.
bool gk_training_verify(const gk_training *training, size_t count);

#endif
