// The loss and its derivatives, from products with the design matrix (kernels/design.h). It keeps
// every row's scores, so that a Hessian-vector product takes no exponential, and a line search no
// pass over the rows. Every rank must make each call, and gets the sum over all of them.
#ifndef GK_ALGO_TRAIN_NEWTON_CG_LOSS_H
#define GK_ALGO_TRAIN_NEWTON_CG_LOSS_H

#include "algo/train/problem.h"
#include "algo/train/solvers/line_search.h"
#include "kernels/design.h"

// The design matrix, or one of only some of its columns.
typedef struct {
    void *state;
    size_t columns; // with the intercept
} gk_design;

typedef struct {
    const gk_train_problem *problem;
    const gk_design_kernel *kernel;
    gk_design design;
    size_t lanes;
    size_t passes; // counting one for each transposed product

    // By row, so they may be on a card. The first two are those of the last point evaluated.
    double *scores;
    double *residuals;
    double *work;
    double length; // of the step that is being probed
} gk_loss;

// The problem must outlive the loss. NULL when the device lacks the memory.
gk_loss *gk_loss_open(const gk_train_problem *problem, const gk_design_kernel *kernel);
void gk_loss_close(gk_loss *loss);

// Converts between a solver's parameters (kernels/logreg.h) and a vector by column. Neither touches
// the padding.
void gk_to_by_column(const gk_loss *loss, const double *parameters, double *by_column);
void gk_from_by_column(const gk_loss *loss, const double *by_column, double *parameters);

// Moves to a point, which the functions below then describe.
gk_fit gk_loss_evaluate(gk_loss *loss, const double *by_column);

void gk_loss_gradient(gk_loss *loss, double *gradient);

// The Hessian's diagonal, for parameters that are measured in the problem's units.
void gk_loss_diagonal(gk_loss *loss, double *diagonal);

// The gradient as it would be with the residuals' magnitudes, and with `map` applied to the rows.
void gk_loss_gradient_terms(gk_loss *loss, gk_entry_map map, double *sums);

// Writes H direction, and returns direction' H direction, both over the design's columns.
double gk_loss_hessian_product(gk_loss *loss, gk_design design, const double *direction,
                               double *product);

// The first returns the loss's slope along a direction. The second gives the loss and its slope
// after a step along it, provided that no other call has come between them.
double gk_loss_set_direction(gk_loss *loss, gk_design design, const double *direction);
gk_line_point gk_loss_along(gk_loss *loss, double step);

// Lets a gk_loss be the state of an objective, for SGD on sparse rows and for --verify. It already
// sums over the ranks, and has no `open`.
extern const gk_logreg_kernel gk_loss_kernel;

#endif
