// From a row's scores to its probabilities and its log loss. Two classes share one score, that of
// the second over the first.
#ifndef GK_KERNELS_SOFTMAX_H
#define GK_KERNELS_SOFTMAX_H

#include "common/portable.h"

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

GK_INLINE size_t gk_score_count(size_t classes) {
    return classes == 2 ? 1 : classes;
}

// The index of the highest value, or of the first if several tie.
GK_INLINE size_t gk_highest(const double *values, size_t count) {
    size_t highest = 0;
    for (size_t at = 1; at < count; at++) {
        highest = values[at] > values[highest] ? at : highest;
    }
    return highest;
}

// The softmax, with the highest score subtracted so that nothing overflows. Writes a probability
// for each class. `probabilities` may be `scores`, if that has room for them.
GK_INLINE void gk_probabilities(const double *scores, size_t classes, double *probabilities) {
    if (classes == 2) {
        probabilities[1] = scores[0];
        probabilities[0] = 0;
        scores = probabilities;
    }
    double top = scores[gk_highest(scores, classes)];
    double total = 0;
    for (size_t at = 0; at < classes; at++) {
        probabilities[at] = exp(scores[at] - top);
        total += probabilities[at];
    }
    for (size_t at = 0; at < classes; at++) {
        probabilities[at] /= total;
    }
}

// How well a model fits one row, or the sum over many.
typedef struct {
    double loss;   // weighted
    double errors; // rows with any weight whose highest score is not their label's
} gk_fit;

GK_INLINE void gk_fit_add(gk_fit *total, gk_fit part) {
    total->loss += part.loss;
    total->errors += part.errors;
}

// The two below replace each score with its residual, the derivative of the weighted loss. They
// never form 1 - p, so a row that is all but certain keeps its digits.

GK_INLINE gk_fit gk_sigmoid_residual(double *score, bool is_second, double weight) {
    double margin = is_second ? *score : -*score;
    double odds = exp(-fabs(margin));
    double miss = (margin >= 0 ? odds : 1) / (1 + odds);
    gk_fit fit = {weight * (log1p(odds) - (margin < 0 ? margin : 0)),
                  weight > 0 && (*score > 0) != is_second ? 1.0 : 0.0};
    *score = weight * (is_second ? -miss : miss);
    return fit;
}

GK_INLINE gk_fit gk_residuals(double *scores, size_t classes, size_t label, double weight) {
    if (classes == 2) {
        return gk_sigmoid_residual(scores, label == 1, weight);
    }
    size_t highest = gk_highest(scores, classes);
    double top = scores[highest];
    double shortfall = top - scores[label];
    double others = 0;
    for (size_t at = 0; at < classes; at++) {
        scores[at] = exp(scores[at] - top);
        others += at == label ? 0 : scores[at];
    }
    gk_fit fit = {weight * (log1p(others + (scores[label] - 1)) + shortfall),
                  weight > 0 && highest != label ? 1.0 : 0.0};
    double share = weight / (others + scores[label]);
    scores[label] = -others;
    for (size_t at = 0; at < classes; at++) {
        scores[at] *= share;
    }
    return fit;
}

#endif
