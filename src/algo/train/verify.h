// --verify for training.
#ifndef GK_ALGO_TRAIN_VERIFY_H
#define GK_ALGO_TRAIN_VERIFY_H

#include "algo/train/training.h"

// Whether the job's kernel and the reference code agree, to rounding, on the loss and the gradient
// of `wanted` sampled rows at the iterate.
// Each rank checks its own. The job can take no more passes afterwards.
bool gk_training_verify(gk_training *training, size_t wanted);

#endif
