// Conversion between a model's weights and a solver's parameters, both on the host.
#ifndef GK_ALGO_TRAIN_PARAMETERS_H
#define GK_ALGO_TRAIN_PARAMETERS_H

#include "algo/train/problem.h"

// Sets the intercepts to the classes' log priors, which is the optimum of a model that ignores the
// features. The other parameters must be zero already.
void gk_prior_parameters(const gk_train_problem *problem, double *parameters);

// Returns the parameters of input->start, whose features and classes are matched by name, or the
// prior parameters if there is no such model. The caller frees them.
double *gk_starting_parameters(const gk_train_problem *problem, const gk_train_input *input);

// Sets the model's centre and weights.
void gk_parameters_to_model(const gk_train_problem *problem, const double *parameters,
                            gk_model *model);

#endif
