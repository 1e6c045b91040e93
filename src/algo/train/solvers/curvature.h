// The policy for the solver's preconditioner: which estimate of the Hessian it has, and when a
// better one is worth its cost. The rule is to spend on Hessians in proportion to what the passes
// over the rows have already cost, so that an easy problem pays for none.
#ifndef GK_ALGO_TRAIN_SOLVERS_CURVATURE_H
#define GK_ALGO_TRAIN_SOLVERS_CURVATURE_H

#include "algo/train/solvers/preconditioner.h"
#include "algo/train/solvers/solver.h"

enum { GK_ITERATIONS_PER_HESSIAN = 5 }; // the shortest interval, except in Newton's method

typedef struct {
    const gk_train_problem *problem;
    const gk_iterate *iterate;
    gk_inverse_hessian inverse;
    gk_preconditioner preconditioner;
    size_t hessian_iteration; // when the preconditioner was computed
    bool is_newton;           // the exact Hessian is computed at every step
    bool is_uncorrelated;     // the columns are uncorrelated, so a sampled Hessian is mostly noise
    size_t class_iteration;   // when the classes' own Hessians were last computed; 0 if never

    // Along a path of penalties.
    size_t iterations;   // of this fit, which outlast its iterate
    bool is_inherited;   // the first Hessian was the last fit's
    size_t class_credit; // earlier fits' iterations that no Hessians of the classes have been
                         // charged to
} gk_curvature;

// Installs a first preconditioner. The objective and the iterate must outlive the result. It may
// take over the Hessians of an `earlier` fit to the same rows, unless that is NULL.
gk_curvature gk_curvature_open(gk_objective *objective, const gk_iterate *iterate,
                               gk_solver_kind kind, gk_curvature *earlier);
void gk_curvature_close(gk_curvature *curvature);

// Computes a Hessian at the iterate, and preconditions with it.
void gk_curvature_renew(gk_curvature *curvature, gk_hessian_recipe recipe);

// gk_curvature_renew in three steps: note the recipe and the iterate, compute on the host, and copy
// the result to the device. The second leaves the device free for other work.
void gk_curvature_plan(gk_curvature *curvature, gk_hessian_recipe recipe);
void gk_curvature_compute(gk_curvature *curvature);
void gk_curvature_install(gk_curvature *curvature);

// Call this before each step. `is_fast` says that the solver is converging quickly as it is, so
// that only Newton's method renews its Hessian.
void gk_curvature_renew_if_due(gk_curvature *curvature, bool is_fast);

// Stops using the classes' own Hessians for the rest of the run.
void gk_curvature_drop_classes(gk_curvature *curvature);

// Turns to Newton's method, if that many of its steps cost no more than the run has so far.
void gk_curvature_consider_newton(gk_curvature *curvature, size_t steps);

// Whether the preconditioner is neither diagonal nor of low rank.
bool gk_has_full_hessian(const gk_curvature *curvature);

// Whether the columns' variances describe the curvature well enough to judge convergence by.
bool gk_variances_suffice(const gk_curvature *curvature);

// The recipe of a Hessian at least as good as the last. It has no rows if the data is too wide for
// any.
gk_hessian_recipe gk_next_hessian(const gk_curvature *curvature);

// Whether there is no full Hessian yet, and a first one would cost more than the run has so far.
bool gk_hessian_is_costly(const gk_curvature *curvature);

void gk_curvature_transfer(gk_curvature *curvature, const gk_snapshot *snapshot);

#endif
