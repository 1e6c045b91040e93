// The Hessian of the loss, estimated on the host from a sample of the rows, as in subsampled Newton
// methods (Byrd, Chin, Neveitt and Nocedal, 2011). Each column is multiplied by its entry of the
// problem's `units`, so that no product overflows.
//
// The whole Hessian has a row and a column for every parameter. The shared one is the sum of its
// diagonal blocks: a single matrix over the columns, which each class uses in proportion to its
// share of the curvature.
#ifndef GK_ALGO_TRAIN_HESSIAN_HESSIAN_H
#define GK_ALGO_TRAIN_HESSIAN_HESSIAN_H

#include "algo/train/problem.h"
#include "runtime/region.h"

// How to estimate a Hessian. The same recipe at the same parameters gives the same bits.
typedef struct {
    size_t rows;       // to sample; 0 for no estimate
    bool is_whole;     // the whole Hessian instead of the shared one
    bool is_low_rank;  // kept as the rows themselves, where they are fewer than the columns
    double negligible; // rows with less curvature than this are thinned out at random

    // A class's probability is taken to be 0 where that probability, times the row's weight in the
    // sample, is below this. However large such curvature is, it vanishes after a short step, so a
    // check of convergence must not count on it.
    double settled;

    // See probability_floor.h.
    double label_floor;
} gk_hessian_recipe;

typedef struct {
    size_t side;
    double *matrix;       // its upper triangle
    double *class_shares; // of a shared matrix, which sum to 1
} gk_hessian;

// The number of rows, and of columns, of the matrix.
size_t gk_hessian_side(const gk_train_problem *problem, bool is_whole);

// About how many multiplications it takes to estimate one and to invert it.
double gk_hessian_work(const gk_train_problem *problem, gk_hessian_recipe recipe);

// Estimates the Hessian at `parameters`. Unless `basis` is NULL, each row is first multiplied by
// it, a square matrix whose side is the problem's pitch.
gk_hessian gk_hessian_estimate(const gk_train_problem *problem, gk_hessian_recipe recipe,
                               const double *parameters, const double *basis);

// Returns a matrix B for which B'B is the shared Hessian. It has a row for each of the problem's
// rows, and then rows of zeros up to a multiple of GK_PITCH_STEP. Release it with gk_free_big.
double *gk_hessian_rows(const gk_train_problem *problem, gk_hessian_recipe recipe,
                        const double *parameters);

void gk_hessian_release(gk_hessian *hessian);

#endif
