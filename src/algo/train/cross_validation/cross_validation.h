// Chooses the penalty by k-fold cross-validation (Stone, 1974). The values of C are taken in rising
// order, and each fold's fit starts from its last (a warm-started path: Friedman, Hastie and
// Tibshirani, 2010).
#ifndef GK_ALGO_TRAIN_CROSS_VALIDATION_CROSS_VALIDATION_H
#define GK_ALGO_TRAIN_CROSS_VALIDATION_CROSS_VALIDATION_H

#include "algo/train/cross_validation/fold.h"

typedef struct {
    double c; // infinite for no penalty
    double l2;

    // Over the folds.
    double means[GK_CV_METRICS];
    double deviations[GK_CV_METRICS];
    double nonzeros; // the mean
    size_t evaluations;
    bool converged;
    bool has_failed; // some fit is not what was asked for, so this cannot be chosen
} gk_candidate;

typedef struct {
    gk_split split;
    size_t fold_count;
    gk_train_options options;
    gk_cv_metric metric;
    bool strict; // every fit must converge

    // With `c` and `l2` set, in rising order of C. With none, it finds a range and allocates them.
    gk_candidate *candidates;
    size_t count;

    void (*report)(const void *context, const gk_candidate *candidate); // called after each
    const void *context;
} gk_cross_validation;

// Returns the candidate with the best mean, and of those the least C, or NULL if all have failed.
// Every rank must call it.
const gk_candidate *gk_cross_validate(gk_cross_validation *job);

#endif
