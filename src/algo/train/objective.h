// A problem on a device: the penalised loss, and the vectors that a solver works with.
#ifndef GK_ALGO_TRAIN_OBJECTIVE_H
#define GK_ALGO_TRAIN_OBJECTIVE_H

#include "algo/train/problem.h"

typedef struct {
    double objective; // in the problem's weight_unit, like the loss
    gk_fit fit;
} gk_value;

typedef struct {
    const gk_train_problem *problem;
    const gk_logreg_kernel *kernel;
    void *state;
    gk_vectors vectors;
    size_t storage_taken;
    size_t evaluations;
    double *roots;   // the problem's, repeated for each score
    double *scratch; // a vector that gk_evaluate overwrites
} gk_objective;

// Opens the back end on the problem's rows, and allocates `storage` values on its device for a
// solver to take. Returns false if the device lacks the memory.
bool gk_objective_open(gk_objective *objective, const gk_train_problem *problem,
                       const gk_logreg_kernel *kernel, size_t storage);

// The same on a state that is already open, with its vectors on the host. The objective closes it.
void gk_objective_open_on(gk_objective *objective, const gk_train_problem *problem,
                          const gk_logreg_kernel *kernel, void *state, size_t storage);

// Makes it as new, for a problem whose penalty has changed. The back end stays open.
void gk_objective_reset(gk_objective *objective);

void gk_objective_close(gk_objective *objective);

// These hand out parts of that storage, which hold zeros at first.
double *gk_take_values(gk_objective *objective, size_t count);
double *gk_take_vector(gk_objective *objective);

void gk_put_vector(const gk_objective *objective, double *vector, const double *host);
void gk_get_vector(const gk_objective *objective, double *host, const double *vector);

// target = a + factor * b
void gk_add_scaled(const gk_objective *objective, double *target, const double *a, double factor,
                   const double *b);

// target = a * b, element by element
void gk_multiply(const gk_objective *objective, double *target, const double *a, const double *b);

double gk_dot(const gk_objective *objective, const double *a, const double *b);

// One pass over the rows, for a problem without an L1 penalty. `gradient` may be NULL.
gk_value gk_evaluate(gk_objective *objective, gk_precision precision, const double *parameters,
                     double *gradient);

#endif
