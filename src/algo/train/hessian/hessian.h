// The loss's second derivatives, estimated on the host from a sample of the rows. Columns are in
// the problem's `units`, so that no product overflows.
#ifndef GK_ALGO_TRAIN_HESSIAN_HESSIAN_H
#define GK_ALGO_TRAIN_HESSIAN_HESSIAN_H

#include "algo/train/problem.h"
#include "runtime/region.h"

typedef struct {
    size_t rows;       // to sample; 0 for no estimate
    bool is_whole;     // a matrix of all the parameters, instead of one that the classes share
    bool is_low_rank;  // kept as the rows themselves, where they are fewer than the columns
    double negligible; // rows with less curvature than this are thinned out at random

    // A row is taken to have ruled out any class whose probability, times the weight that the row
    // stands for, is below this. Such curvature vanishes after a short move, however great it is.
    double settled;

    // A row's own class is taken to have at least this probability. One that is badly wrong has a
    // slope but no curvature, and would call for a step far beyond where it comes right.
    double least_own_chance;
} gk_hessian_recipe;

typedef struct {
    size_t side;
    double *matrix;       // its upper triangle
    double *class_shares; // of a shared matrix, which sum to 1
} gk_hessian;

// Rows that are so wrong hold about this share of the curvature at the optimum, at the most.
#define GK_CAUTIOUS_OWN_CHANCE 0.02

// Gives one class at least `least_chance`, at the others' expense.
void gk_raise_chance(double *chances, size_t classes, size_t raised, double least_chance);

size_t gk_hessian_side(const gk_train_problem *problem, bool is_whole);

// About how many multiplications it takes to estimate one and to invert it.
double gk_hessian_work(const gk_train_problem *problem, gk_hessian_recipe recipe);

// Unless `basis` is NULL, each row is first multiplied by it, a square matrix of the problem's
// pitch.
gk_hessian gk_hessian_estimate(const gk_train_problem *problem, gk_hessian_recipe recipe,
                               const double *parameters, const double *basis);

// Lines of the problem's pitch whose outer products sum to the shared Hessian, one for each row of
// the problem and then zeros, up to a pitch. Release them with gk_free_big.
double *gk_hessian_rows(const gk_train_problem *problem, gk_hessian_recipe recipe,
                        const double *parameters);

void gk_hessian_release(gk_hessian *hessian);

#endif
