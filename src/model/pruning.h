// The weights of a model that are zero.
#ifndef GK_MODEL_PRUNING_H
#define GK_MODEL_PRUNING_H

#include "model/model.h"

// Of a logistic model, not counting the intercepts.
size_t gk_count_nonzero_weights(const gk_model *model);

// If the logistic model's schema omits zeros, this drops the features whose weights are all zero,
// though it keeps at least one. It reorders the model's arrays in place and frees nothing.
void gk_prune_model(gk_model *model);

#endif
