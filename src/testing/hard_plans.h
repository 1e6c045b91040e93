// The hard cases that both exact solvers must solve.
#ifndef GK_TESTING_HARD_PLANS_H
#define GK_TESTING_HARD_PLANS_H

#include "testing/hard_cases.h"

enum { UNCORRELATED, MANY_CLASSES, BY_CLASS, HEAVY, FAR_VALUE };

static const case_plan plans[] = {
    [UNCORRELATED] = {"uncorrelated columns", 3000, 6, 5, 0, 1, PLAIN, false},
    [MANY_CLASSES] = {"many classes", 900, 5, 26, 0.1, 1, CORRELATED, false},
    [BY_CLASS] = {"a Hessian for each class", 2100, 7, 20, 1.5, 1, HEAVY_TAILS, false},
    [HEAVY] = {"heavy tails", 600, 7, 3, 3, 1, HEAVY_TAILS, false},
    [FAR_VALUE] = {"a far value", 1500, 4, 3, 1e9, 1, FAR_AGREEING, false},
    {"a farther value", 400, 4, 2, 1e20, 1, FAR_AGREEING, false},
    {"a far value that holds its column back", 1500, 4, 2, 1e12, 1, FAR_OPPOSING, false},
    {"the same among classes", 400, 4, 3, 1e7, 1, FAR_OPPOSING, false},
    {"a far value in most rows", 600, 3, 2, 1e18, 1, FAR_MAJORITY, false},
    {"scales", 400, 6, 3, 1e12, 1e-12, SCALES, false},
    {"offsets", 400, 4, 3, 1.7e9, 1, OFFSETS, false},
    {"offsets without an intercept", 400, 5, 2, 1.7e9, 1, OFFSETS, true},
    {"timestamps seconds apart", 500, 4, 4, 10, 1, TIMESTAMPS, false},
    {"timestamps milliseconds apart", 500, 4, 3, 5e-3, 1e-6, TIMESTAMPS, false},
    {"redundant columns", 500, 6, 3, 0, 1e-10, REDUNDANT, false},
    {"redundant columns without a penalty", 500, 6, 2, 0, 0, REDUNDANT, false},
    {"nearly separable", 400, 5, 3, 50, 1e-6, SHARP, false},
    {"a strong penalty", 400, 5, 3, 0.1, 1e8, CORRELATED, false},
    {"uneven weights", 500, 5, 4, 4, 1, UNEVEN_WEIGHTS, false},
    {"more columns than rows", 20, 90, 2, 0.1, 1, CORRELATED, false},
    {"far more columns than rows", 12, 4200, 3, 0.1, 1, CORRELATED, false},
    {"two rows", 2, 3, 2, 0, 1e-3, PLAIN, false},
};

#endif
