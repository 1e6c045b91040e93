// An estimate of the Hessian's inverse, on the device.
#ifndef GK_ALGO_TRAIN_SOLVERS_PRECONDITIONER_H
#define GK_ALGO_TRAIN_SOLVERS_PRECONDITIONER_H

#include "algo/train/hessian/class_hessians.h"
#include "algo/train/hessian/inverse_hessian.h"
#include "algo/train/objective.h"

typedef struct {
    const gk_objective *objective;
    size_t side; // 0 without factors
    double *scales;
    double *factor;
    double *transposed_factor;
    bool is_triangular; // they are, and one process has them on the host
    double *scratch;
    const double *low_rank;     // the inverse's own, which is applied on the host; may be NULL
    gk_class_hessians by_class; // used instead of all the above while it has factors
} gk_preconditioner;

// How many values gk_preconditioner_open takes from the objective.
size_t gk_preconditioner_storage(const gk_train_problem *problem);
gk_preconditioner gk_preconditioner_open(gk_objective *objective);

// Copies an inverse to the device. A low-rank one stays on the host, and must stay as it is while
// in use.
void gk_preconditioner_install(gk_preconditioner *preconditioner,
                               const gk_inverse_hessian *inverse);

// Multiplies `source` by the estimated inverse. `target` may be `source`.
void gk_precondition(const gk_preconditioner *preconditioner, double *target, const double *source);

// Returns v'Pv for that inverse P, where v's rows sum to zero. Overwrites `scratch`.
double gk_preconditioned_square(const gk_preconditioner *preconditioner, const double *vector,
                                double *scratch);

// The same for the inverse that was installed, whatever the classes' own Hessians say.
double gk_installed_square(const gk_preconditioner *preconditioner, const double *vector,
                           double *scratch);

#endif
