// L-BFGS (Liu and Nocedal, 1989): the last few steps, and the changes in the gradient that they
// brought, correct a preconditioner towards the true inverse of the Hessian.
#ifndef GK_ALGO_TRAIN_SOLVERS_LBFGS_H
#define GK_ALGO_TRAIN_SOLVERS_LBFGS_H

#include "algo/train/checkpoint/snapshot.h"
#include "algo/train/solvers/preconditioner.h"

enum { GK_MOST_PAIRS = 32 };

typedef struct {
    const gk_objective *objective;
    size_t capacity;
    size_t count;
    double *steps[GK_MOST_PAIRS]; // the oldest first
    double *changes[GK_MOST_PAIRS];
    double products[GK_MOST_PAIRS][GK_MOST_PAIRS]; // [j][i] is changes[j] . steps[i], for i <= j
} gk_lbfgs;

// How many values gk_lbfgs_open takes from the objective.
size_t gk_lbfgs_storage(const gk_train_problem *problem);
void gk_lbfgs_open(gk_lbfgs *memory, gk_objective *objective);

// Records a step of `length` times `direction`.
void gk_lbfgs_remember(gk_lbfgs *memory, const double *direction, double length,
                       const double *old_gradient, const double *new_gradient);

// Writes the quasi-Newton direction: minus the estimated inverse Hessian times the gradient.
void gk_lbfgs_direction(const gk_lbfgs *memory, const gk_preconditioner *preconditioner,
                        const double *gradient, double *direction);

void gk_lbfgs_transfer(gk_lbfgs *memory, const gk_snapshot *snapshot);

#endif
