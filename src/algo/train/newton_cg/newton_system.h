// Minimises the quadratic model of the objective at one point, by preconditioned conjugate
// gradients.
//
// An L1 penalty is linear within an orthant, so the model is minimised over the orthant that the
// point is in or is about to enter. Conjugate gradients on the free parameters then alternate with
// projected searches, which fix at zero those that would change sign (More and Toraldo, 1991; Lin
// and More, 1999).
#ifndef GK_ALGO_TRAIN_NEWTON_CG_NEWTON_SYSTEM_H
#define GK_ALGO_TRAIN_NEWTON_CG_NEWTON_SYSTEM_H

#include "algo/train/newton_cg/dense_hessian.h"
#include "algo/train/newton_cg/sparse_hessian.h"

typedef struct {
    gk_design design;

    // One value for each of its columns, as in gk_train_problem.
    const double *roots;
    const double *l1_weights;

    // Vectors by column.
    const double *parameters;
    double *descent; // minus the subgradient of least norm
    double *scales;  // the preconditioner is their squares; 0 for a parameter that is held fixed

    // A squared length, under the preconditioner's inverse, that any step may have.
    double least_radius;

    // Quicker ways to multiply by the loss's Hessian, or NULL. With the first, the design has no
    // state.
    gk_sparse_hessian *sparse_hessian;
    const gk_hessian *dense_hessian;
} gk_newton_system;

// Vectors by column, each long enough for the whole design. The last two are touched only under an
// L1 penalty.
typedef struct {
    double *direction;
    double *product;
    double *trial_step;
    double *trial_residual;
} gk_newton_room;

// Writes a step that lowers the model, and leaves about `forcing` of its gradient or less.
// Parameters that reach zero do so exactly. Overwrites the system's `descent` and `scales`.
void gk_solve_newton_system(gk_loss *loss, const gk_newton_system *system,
                            const gk_newton_room *room, double forcing, double *step);

#endif
