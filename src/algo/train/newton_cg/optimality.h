// How near a point is to the optimum, by tests that need no Hessian.
#ifndef GK_ALGO_TRAIN_NEWTON_CG_OPTIMALITY_H
#define GK_ALGO_TRAIN_NEWTON_CG_OPTIMALITY_H

#include "algo/train/newton_cg/newton_system.h"

// The preconditioner is the penalty's curvature plus this share of the loss's diagonal. With all of
// the diagonal, the many directions that only the penalty curves would no longer share one
// eigenvalue (Hsia, Chiang and Lin, 2018).
#define GK_DIAGONAL_SHARE 0.03

typedef struct {
    double objective;

    // The first is what a preconditioned gradient step would gain, which is no bound. The other two
    // bound how far the objective is above its optimum, and are infinite without their penalty. All
    // are shares of the objective.
    double gain;
    double l2_gap;
    double l1_gap;
} gk_optimality;

// For the point that the loss was last evaluated at, which is the system's `parameters`. Fills in
// the system's `descent` and `scales`. It is a system on the whole design.
gk_optimality gk_set_up_newton_system(gk_loss *loss, const gk_newton_system *system,
                                      double loss_value);

// About how far rounding moves a row's scores at the system's parameters.
double gk_rounding_of_scores(const gk_loss *loss, const gk_newton_system *system);

// Whether each entry of the system's `descent` is at most `backward_error` times the magnitudes of
// the terms that it is the sum of. The point is then the exact optimum for rows that differ from
// these by about that share (Oettli and Prager, 1964). Parameters are exempt if together they could
// gain no more than `negligible`. Overwrites `scratch`, a vector by column.
bool gk_is_stationary(gk_loss *loss, const gk_newton_system *system, double backward_error,
                      double negligible, double *scratch);

#endif
