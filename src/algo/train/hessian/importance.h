// Importance sampling of rows for an estimate of the Hessian (non-uniform subsampling by row norms:
// Xu, Yang, Roosta-Khorasani, Re and Mahoney, 2016). Most of the curvature lies in rows whose class
// is uncertain and in rows with rare values. A uniform sample of the same size would miss the
// latter, and find their columns flat.
#ifndef GK_ALGO_TRAIN_HESSIAN_IMPORTANCE_H
#define GK_ALGO_TRAIN_HESSIAN_IMPORTANCE_H

#include "algo/train/problem.h"

// The importances of `rows` candidates, which are the first in `order`. There is one set of them
// for each class, or a single set for all the classes together.
typedef struct {
    const gk_train_problem *problem;
    size_t rows;
    size_t sets;
    gk_shuffle order;
    double *values;       // [set][candidate]: its weight times p (1 - p) times its mean square
    double *mean_squares; // of each candidate's values in the problem's units, but at least 1
} gk_importances;

// `sets` is 1 or the problem's number of scores. Every rank must call it, and gets the same result.
gk_importances gk_importances_at(const gk_train_problem *problem, const double *parameters,
                                 size_t rows, size_t sets);
void gk_importances_release(gk_importances *importances);

typedef struct {
    size_t total; // drawn on all the ranks; the other fields describe this rank's part
    size_t count;
    size_t *rows;
    double *multiplicities; // how many of the problem's rows each one represents
    double *curvatures;     // weight times p (1 - p), times the multiplicity
    double usual_curvature; // of a row that might not have been drawn, if its mean square is 1
} gk_importance_sample;

// Draws about `wanted` rows independently, each with a probability in proportion to its importance
// (Poisson sampling). The sample is empty if no row has any importance.
gk_importance_sample gk_draw_by_importance(const gk_importances *importances, size_t set,
                                           size_t wanted);
void gk_importance_sample_release(gk_importance_sample *sample);

#endif
