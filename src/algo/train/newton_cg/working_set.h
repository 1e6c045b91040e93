// The columns that a step under an L1 penalty may change: those with a coefficient that is not
// zero, and those of the coefficients at zero that violate the optimality conditions most. The set
// can at most treble in a step, so that most columns are never part of a Hessian-vector product (as
// in Blitz: Johnson and Guestrin, 2015).
#ifndef GK_ALGO_TRAIN_NEWTON_CG_WORKING_SET_H
#define GK_ALGO_TRAIN_NEWTON_CG_WORKING_SET_H

#include "algo/train/newton_cg/newton_system.h"

typedef struct {
    gk_newton_system system; // on these columns
    uint32_t *columns;       // their numbers in the whole design; NULL if they are all of them

    // Copies, which the system's design reads.
    gk_logreg_problem problem;
    gk_sparse_rows sparse;
    double *dense;
    double *values;
} gk_working_set;

// Takes a system on the whole design, whose `descent` and `scales` it reuses for the set's own.
// Unless `hessian` is NULL it is updated, and takes the place of a design.
void gk_working_set_open(gk_working_set *set, const gk_loss *loss, const gk_newton_system *whole,
                         gk_sparse_hessian *hessian);
void gk_working_set_close(gk_working_set *set, const gk_loss *loss);

#endif
