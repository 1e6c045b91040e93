// The loss's second derivatives, estimated on the host from a sample of the rows. Columns are in
// the problem's `units`, so that no product overflows.
#ifndef GK_ALGO_TRAIN_HESSIAN_H
#define GK_ALGO_TRAIN_HESSIAN_H

#include "algo/train/problem.h"

typedef struct {
    size_t rows;       // to sample; 0 for no estimate
    bool is_whole;     // a matrix of all the parameters, instead of one that the classes share
    double negligible; // rows with less curvature than this are thinned out at random
} gk_hessian_recipe;

typedef struct {
    size_t side;
    double *matrix;       // its upper triangle
    double *class_shares; // of a shared matrix, which sum to 1
} gk_hessian;

size_t gk_hessian_side(const gk_train_problem *problem, bool is_whole);

// About how many multiplications it takes to estimate one and to invert it.
double gk_hessian_work(const gk_train_problem *problem, gk_hessian_recipe recipe);

gk_hessian gk_hessian_estimate(const gk_train_problem *problem, gk_hessian_recipe recipe,
                               const double *parameters);
void gk_hessian_release(gk_hessian *hessian);

#endif
