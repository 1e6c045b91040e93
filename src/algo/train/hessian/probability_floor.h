// A row that the model gets badly wrong has a slope but almost no curvature, so Newton's method
// would call for a step far beyond the point where the row comes right. Estimates of the Hessian
// avoid that by putting a floor under the probability of each row's own label.
#ifndef GK_ALGO_TRAIN_HESSIAN_PROBABILITY_FLOOR_H
#define GK_ALGO_TRAIN_HESSIAN_PROBABILITY_FLOOR_H

#include <stddef.h>

// At the optimum, rows below this floor hold at most about the same share of the curvature.
#define GK_LABEL_PROBABILITY_FLOOR 0.02

// Raises one class's probability to `least`, and scales the others down so that they still sum
// to 1.
static inline void gk_floor_probability(double *probabilities, size_t classes, size_t raised,
                                        double least) {
    if (probabilities[raised] < least) {
        double kept = (1 - least) / (1 - probabilities[raised]);
        for (size_t label = 0; label < classes; label++) {
            probabilities[label] = label == raised ? least : kept * probabilities[label];
        }
    }
}

#endif
