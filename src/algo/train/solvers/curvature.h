// What the solver knows of the objective's curvature, and when it pays to learn more.
#ifndef GK_ALGO_TRAIN_SOLVERS_CURVATURE_H
#define GK_ALGO_TRAIN_SOLVERS_CURVATURE_H

#include "algo/train/solvers/preconditioner.h"
#include "algo/train/solvers/solver.h"

enum { GK_ITERATIONS_PER_HESSIAN = 5 }; // at the least, short of Newton's method

typedef struct {
    const gk_train_problem *problem;
    const gk_iterate *iterate;
    gk_inverse_hessian inverse;
    gk_preconditioner preconditioner;
    size_t hessian_iteration; // when the preconditioner was computed
    bool is_newton;           // it is the exact Hessian, at every step
    bool is_uncorrelated;     // the columns are, so that a Hessian would mostly add its noise
    size_t class_iteration;   // when the classes' own Hessians were last computed; 0 if never
} gk_curvature;

gk_curvature gk_curvature_open(gk_objective *objective, const gk_iterate *iterate,
                               gk_solver_kind kind);
void gk_curvature_close(gk_curvature *curvature);

// Computes a Hessian at the iterate, and preconditions with it.
void gk_curvature_renew(gk_curvature *curvature, gk_hessian_recipe recipe);

// The same in three parts, of which the second leaves the device free for other work.
void gk_curvature_aim(gk_curvature *curvature, gk_hessian_recipe recipe);
void gk_curvature_compute(gk_curvature *curvature);
void gk_curvature_install(gk_curvature *curvature);

// Before each step. `is_fast` says that the gains are vanishing quickly as it is.
void gk_curvature_renew_if_due(gk_curvature *curvature, bool is_fast);

// Goes back to the Hessian that convergence is judged by, for good.
void gk_curvature_drop_classes(gk_curvature *curvature);

// Turns to Newton's method, if that many of its steps cost no more than the run has so far.
void gk_curvature_consider_newton(gk_curvature *curvature, size_t steps);

// Whether the preconditioner is neither diagonal nor of low rank.
bool gk_has_full_hessian(const gk_curvature *curvature);

// Whether the columns' spreads describe the curvature well enough to judge convergence by.
bool gk_spreads_suffice(const gk_curvature *curvature);

// A Hessian at least as good as the last. It has no rows if they are too wide.
gk_hessian_recipe gk_next_hessian(const gk_curvature *curvature);

// Whether a first Hessian would cost more than going on for as long again.
bool gk_hessian_is_dear(const gk_curvature *curvature);

void gk_curvature_transfer(gk_curvature *curvature, const gk_snapshot *snapshot);

#endif
