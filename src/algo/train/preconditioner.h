// An estimate of the Hessian's inverse, D V'V D, for a diagonal D and a triangular V. It starts as
// D alone, from the columns' spreads. With a Hessian that the classes share, V undoes correlations
// between columns. With the whole Hessian of all the rows, applying it gives Newton's step.
#ifndef GK_ALGO_TRAIN_PRECONDITIONER_H
#define GK_ALGO_TRAIN_PRECONDITIONER_H

#include "algo/train/hessian.h"
#include "algo/train/snapshot.h"

typedef struct {
    gk_objective *objective;
    gk_hessian_recipe recipe;
    double *anchor; // on the host: the parameters at which the recipe is followed

    double *scales; // the rest is on the device
    double *factor;
    double *transposed_factor;
    double *scratch;

    double *new_scales; // on the host, between the two calls below
    double *new_factors;
} gk_preconditioner;

// Whether a Hessian of this kind is small enough to keep.
bool gk_preconditioner_holds(const gk_train_problem *problem, bool is_whole);

size_t gk_preconditioner_storage(const gk_train_problem *problem);

gk_preconditioner gk_preconditioner_open(gk_objective *objective);
void gk_preconditioner_close(gk_preconditioner *preconditioner);

// Follows `recipe` at `anchor`. It leaves the device alone, so a pass may run meanwhile.
void gk_preconditioner_compute(gk_preconditioner *preconditioner);
void gk_preconditioner_install(gk_preconditioner *preconditioner);

// `target` may be `source`.
void gk_precondition(const gk_preconditioner *preconditioner, double *target, const double *source);

// Only the recipe and the anchor are stored. Reading computes and installs the rest.
void gk_preconditioner_transfer(gk_preconditioner *preconditioner, const gk_snapshot *snapshot);

#endif
