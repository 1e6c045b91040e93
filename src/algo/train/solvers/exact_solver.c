#include "algo/train/solvers/exact_solver.h"

#include "algo/train/parameters.h"
#include "common/memory.h"

#include <stdlib.h>

void gk_settle_exact_solver(gk_train_options *options, gk_train_problem *problem) {
    const double small_tol = 1e-10;
    if (options->max_iterations == SIZE_MAX) {
        options->max_iterations = GK_DEFAULT_ITERATIONS;
    }
    if (options->tol < 0) {
        bool is_small = (double)gk_row_total(problem) * (double)gk_parameter_count(problem) < 1e8;
        // A fold's scores are then within about 1e-4, which is far less than the folds differ by.
        double loosest = options->is_for_fold ? 1e-5 : is_small ? small_tol : 1e-7;
        // Among many rows, one with a far value needs longer to become certain than the rest do.
        double for_far_rows = (options->is_for_fold ? 1e-2 : 1e-4) / problem->outlier_ratio;
        options->tol = fmax(fmin(loosest, for_far_rows), small_tol);
    }
}

bool gk_is_separated(const gk_train_problem *problem, const gk_iterate *iterate) {
    const double vanished_loss = 1e-8; // per row
    return !problem->penalised && iterate->value.fit.errors == 0 &&
           iterate->value.objective <= vanished_loss * problem->total_weight;
}

bool gk_is_far_start(const gk_train_problem *problem, const gk_iterate *iterate) {
    double guessing = problem->total_weight * log((double)problem->data.classes);
    return iterate->iterations == 0 && iterate->value.objective > 2 * guessing;
}

void gk_restart_from_prior(const gk_objective *objective, gk_iterate *iterate) {
    double *prior = gk_alloc_zeroed(gk_parameter_count(objective->problem), sizeof *prior);
    gk_prior_parameters(objective->problem, prior);
    gk_put_vector(objective, iterate->parameters, prior);
    free(prior);
    iterate->iterations++;
}
