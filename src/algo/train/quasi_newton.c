// The default solver: L-BFGS with a line search, on a preconditioner that is improved as the passes
// pay for it. Where the whole Hessian is cheap it is renewed at every step, which is Newton's
// method.
//
// Each direction predicts how much is left to gain. The solver stops when the recent predictions
// are small, and the last of them came from a float64 gradient and a preconditioner that knows how
// the columns are correlated. A diagonal one cannot see a gain that lies between two similar
// columns.
#include "algo/train/hessian_budget.h"
#include "algo/train/lbfgs.h"
#include "algo/train/line_search.h"
#include "algo/train/parameters.h"
#include "algo/train/solver.h"
#include "common/memory.h"
#include "common/parallel.h"

#include <stdlib.h>
#include <string.h>

enum { OWN_VECTORS = 4, REMEMBERED_GAINS = 64, ITERATIONS_PER_HESSIAN = 5 };

static const double finest_tol = 1e-17;
static const double unnoticed_work = 1e9;

typedef struct {
    gk_objective *objective;
    const gk_train_problem *problem;
    const gk_train_options *options;
    gk_iterate *iterate;
    bool is_newton;
    gk_inverse_hessian inverse;
    gk_preconditioner preconditioner;
    gk_lbfgs memory;

    double *gradient;
    double gains[REMEMBERED_GAINS]; // predicted for the steps so far, the latest first
    size_t hessian_iteration;       // when the preconditioner was computed
    bool is_confirming;             // this iterate has been given a float64 gradient and a Hessian

    bool is_uncorrelated; // the columns are, so that a Hessian would mostly add its noise

    double *direction;
    double *trial;
    double *trial_gradient;
    gk_value trial_value;
} solver;

static void settle(gk_train_options *options, gk_train_problem *problem) {
    if (options->max_iterations == SIZE_MAX) {
        options->max_iterations = 10000;
    }
    if (options->tol < 0) {
        bool is_small =
            (double)problem->data.rows.count * (double)gk_parameter_count(problem) < 1e8;
        // A far value hides the rest of its column until its own row's loss is this small.
        options->tol = fmin(is_small ? 1e-10 : 1e-7, 1e-4 / problem->outlier_ratio);
    }
}

static size_t storage(const gk_train_problem *problem) {
    return OWN_VECTORS * gk_parameter_count(problem) + gk_preconditioner_storage(problem) +
           gk_lbfgs_storage(problem);
}

// Starts from the Hessian of a model that ignores the features, if that is cheap and tells more
// than the columns' spreads. Those are misleading in a column with a far value.
static void survey_correlations(solver *run) {
    const double least_stretch = 10; // a small sample's noise alone gives 4
    const double usual_outlier_ratio = 1e3;
    const gk_train_problem *problem = run->problem;
    gk_hessian_recipe recipe = gk_cheapest_hessian(problem, problem->total_weight);
    if (recipe.rows == 0 ||
        gk_hessian_work(problem, recipe) >
            fmax(ITERATIONS_PER_HESSIAN * gk_iteration_work(problem), unnoticed_work)) {
        return;
    }
    run->inverse.recipe = recipe;
    gk_prior_parameters(problem, run->inverse.anchor);
    gk_inverse_hessian_compute(&run->inverse, problem);
    run->is_uncorrelated = problem->outlier_ratio < usual_outlier_ratio &&
                           gk_largest_stretch(&run->inverse, problem) < least_stretch;
    if (run->is_uncorrelated) {
        run->inverse.recipe.rows = 0;
    }
}

static void *open_solver(const gk_train_problem *problem, const gk_train_options *options) {
    solver *run = gk_alloc_zeroed(1, sizeof *run);
    run->problem = problem;
    run->options = options;
    run->is_newton = options->solver == GK_SOLVER_AUTO && gk_newton_is_cheap(problem);
    run->inverse = gk_inverse_hessian_open(problem);
    if (!run->is_newton) {
        survey_correlations(run);
    }
    if (run->inverse.recipe.rows == 0) {
        gk_inverse_hessian_compute(&run->inverse, problem);
    }
    return run;
}

static void attach(void *opened, gk_objective *objective, gk_iterate *iterate) {
    solver *run = opened;
    run->objective = objective;
    run->iterate = iterate;
    run->preconditioner = gk_preconditioner_open(objective);
    gk_preconditioner_install(&run->preconditioner, &run->inverse);
    gk_lbfgs_open(&run->memory, objective);
    run->gradient = gk_take_vector(objective);
    run->direction = gk_take_vector(objective);
    run->trial = gk_take_vector(objective);
    run->trial_gradient = gk_take_vector(objective);
}

static void close_solver(void *opened) {
    solver *run = opened;
    gk_inverse_hessian_close(&run->inverse);
    free(run);
}

static void evaluate_at(solver *run, gk_precision precision) {
    gk_iterate *iterate = run->iterate;
    iterate->precision = precision;
    iterate->value = gk_evaluate(run->objective, precision, iterate->parameters, run->gradient);
}

static void begin(void *opened) {
    solver *run = opened;
    run->is_confirming = false;
    evaluate_at(run, run->is_newton ? GK_EXACT : run->objective->kernel->roughest);
    if (!isfinite(run->iterate->value.objective)) {
        evaluate_at(run, GK_EXACT);
    }
}

static void aim_preconditioner(solver *run, gk_hessian_recipe recipe) {
    run->inverse.recipe = recipe;
    run->hessian_iteration = run->iterate->iterations;
    gk_get_vector(run->objective, run->inverse.anchor, run->iterate->parameters);
}

static void renew_preconditioner(solver *run, gk_hessian_recipe recipe) {
    aim_preconditioner(run, recipe);
    gk_inverse_hessian_compute(&run->inverse, run->problem);
    gk_preconditioner_install(&run->preconditioner, &run->inverse);
}

static size_t preconditioner_age(const solver *run) {
    return run->iterate->iterations - run->hessian_iteration;
}

static bool has_hessian(const solver *run) {
    return run->inverse.recipe.rows > 0;
}

// A long run shows that the curvature is not that of the columns alone.
static bool needs_no_hessian(const solver *run) {
    enum { LONG_RUN = 60 };
    return run->is_uncorrelated && run->iterate->iterations < LONG_RUN;
}

static bool knows_correlations(const solver *run) {
    return has_hessian(run) || needs_no_hessian(run);
}

static bool has_fresh_hessian(const solver *run) {
    return has_hessian(run) && preconditioner_age(run) == 0;
}

// Spends on each Hessian half of what the iterations since the last one cost, at ever longer
// intervals, and nothing while the gains are vanishing fast without one.
static void renew_preconditioner_if_due(solver *run) {
    if (run->is_newton && !has_fresh_hessian(run)) {
        renew_preconditioner(run, (gk_hessian_recipe){run->problem->data.rows.count, true, 0});
    }
    size_t age = preconditioner_age(run);
    if (age < gk_most(ITERATIONS_PER_HESSIAN, run->hessian_iteration / 2) ||
        run->gains[0] < 1e-2 * run->gains[ITERATIONS_PER_HESSIAN - 1]) {
        return;
    }
    gk_hessian_recipe recipe =
        gk_affordable_hessian(run->problem, run->iterate->value.fit.loss,
                              (double)age * gk_iteration_work(run->problem) / 2);
    bool is_better = recipe.is_whole && run->problem->scores > 1;
    is_better |= !needs_no_hessian(run) && (recipe.is_whole || !run->inverse.recipe.is_whole);
    if (recipe.rows > 0 && is_better) {
        renew_preconditioner(run, recipe);
    }
}

static void confirm_part(void *context, size_t part, size_t worker) {
    (void)worker;
    solver *run = context;
    if (part == 0 && run->iterate->precision != GK_EXACT) {
        evaluate_at(run, GK_EXACT);
    } else if (part == 1) {
        gk_inverse_hessian_compute(&run->inverse, run->problem);
    }
}

// A recipe of no rows keeps the preconditioner.
static void prepare_to_confirm(solver *run, gk_hessian_recipe recipe) {
    if (recipe.rows > 0) {
        aim_preconditioner(run, recipe);
    }
    gk_parallel_for(recipe.rows > 0 ? 2 : 1, confirm_part, run);
    if (recipe.rows > 0) {
        gk_preconditioner_install(&run->preconditioner, &run->inverse);
    }
    run->is_confirming = true;
}

// The Hessian that a claim to have converged needs: none if there is a recent one, or if it would
// cost more than going on for as long again.
static gk_hessian_recipe hessian_to_confirm_with(const solver *run) {
    size_t iterations = run->iterate->iterations;
    gk_hessian_recipe recipe = gk_cheapest_hessian(run->problem, run->iterate->value.fit.loss);
    double spent = (double)(iterations + 1) * gk_iteration_work(run->problem);
    bool is_recent =
        has_hessian(run) ? preconditioner_age(run) <= iterations / 2 : needs_no_hessian(run);
    bool is_dear = gk_hessian_work(run->problem, recipe) > fmax(spent, unnoticed_work);
    return is_recent || is_dear ? (gk_hessian_recipe){0} : recipe;
}

// L-BFGS underrates what is left when it is slow, and then it has a long record to judge by.
static double recent_gains(const solver *run, double gain) {
    size_t iterations = run->iterate->iterations;
    size_t recent = run->is_newton ? gk_least(iterations, 1) : iterations / 6;
    for (size_t back = 0; back < gk_least(recent, REMEMBERED_GAINS); back++) {
        gain += run->gains[back];
    }
    return gain;
}

// Sets the direction, and returns the gain that it promises.
static double find_direction(solver *run) {
    gk_lbfgs_direction(&run->memory, &run->preconditioner, run->gradient, run->direction);
    double gain = -gk_dot(run->objective, run->gradient, run->direction) / 2;
    run->iterate->remaining = recent_gains(run, fabs(gain)) / run->iterate->value.objective;
    return gain;
}

static double tolerance(const solver *run, bool sees_correlations) {
    const double margin_without_hessian = 1e-5;
    return fmax(run->options->tol * (sees_correlations ? 1 : margin_without_hessian), finest_tol);
}

// Leaves the direction set if it has not.
static bool has_converged(solver *run, double *gain) {
    const double margin_for_confirming = 2; // so that a confirmation seldom has to be repeated
    gk_iterate *iterate = run->iterate;
    *gain = find_direction(run);
    if (*gain == 0 && iterate->precision == GK_EXACT) {
        return true;
    }
    gk_precision precision = iterate->precision;
    if (!run->is_confirming) {
        gk_hessian_recipe recipe = hessian_to_confirm_with(run);
        double tol = tolerance(run, knows_correlations(run) || recipe.rows > 0);
        if (!(iterate->remaining * margin_for_confirming <= tol)) {
            return false;
        }
        prepare_to_confirm(run, recipe);
        *gain = find_direction(run);
    }
    if (iterate->remaining <= tolerance(run, knows_correlations(run))) {
        return true;
    }
    run->is_confirming = false;
    if (precision == GK_ROUGH) {
        evaluate_at(run, GK_FINE);
        *gain = find_direction(run);
    }
    return false;
}

static gk_line_point probe(void *context, double step) {
    solver *run = context;
    gk_add_scaled(run->objective, run->trial, run->iterate->parameters, step, run->direction);
    run->trial_value =
        gk_evaluate(run->objective, run->iterate->precision, run->trial, run->trial_gradient);
    return (gk_line_point){step, run->trial_value.objective,
                           gk_dot(run->objective, run->trial_gradient, run->direction)};
}

static void swap(double **a, double **b) {
    double *kept = *a;
    *a = *b;
    *b = kept;
}

static bool try_step(solver *run, double gain) {
    gk_iterate *iterate = run->iterate;
    double value = iterate->value.objective;
    bool is_exact = iterate->precision == GK_EXACT;
    // In low precision a small step that fails has most likely met the noise.
    gk_line line = {.probe = probe,
                    .context = run,
                    .origin = {0, value, -2 * gain},
                    .noise = is_exact ? 1e-12 * value : 0,
                    .most_probes = is_exact || gain > 1e-5 * value ? 30 : 2};
    gk_line_point found;
    if (!(gain > 0 && isfinite(gain)) || !gk_line_search(&line, &found)) {
        return false;
    }
    if (!run->is_newton) {
        gk_lbfgs_remember(&run->memory, run->direction, found.step, run->gradient,
                          run->trial_gradient);
    }
    swap(&iterate->parameters, &run->trial);
    swap(&run->gradient, &run->trial_gradient);
    iterate->value = run->trial_value;
    iterate->iterations++;
    memmove(run->gains + 1, run->gains, sizeof run->gains - sizeof *run->gains);
    run->gains[0] = gain * fmin(found.step, 1) * fmax(found.step / 2, 1);
    return true;
}

// After a step has failed. Returns false when there is nothing left to try.
static bool recover(solver *run) {
    gk_iterate *iterate = run->iterate;
    gk_hessian_recipe recipe = gk_cheapest_hessian(run->problem, iterate->value.fit.loss);
    if (iterate->precision != GK_EXACT) {
        evaluate_at(run, iterate->precision == GK_ROUGH ? GK_FINE : GK_EXACT);
    } else if (run->memory.count > 0) {
        run->memory.count = 0;
    } else if (recipe.rows > 0 && !has_fresh_hessian(run)) {
        renew_preconditioner(run, recipe);
    } else {
        return false;
    }
    return true;
}

static gk_train_state step(void *opened) {
    const double vanished_loss = 1e-8; // per row
    const double rounding_gain = 1e-9; // as a share of the objective
    solver *run = opened;
    const gk_iterate *iterate = run->iterate;
    if (!run->problem->penalised && iterate->value.fit.errors == 0 &&
        iterate->value.objective <= vanished_loss * run->problem->total_weight) {
        return GK_SEPARABLE;
    }
    renew_preconditioner_if_due(run);
    double gain = 0;
    do {
        if (has_converged(run, &gain)) {
            return GK_CONVERGED;
        }
        if (iterate->iterations >= run->options->max_iterations) {
            return GK_OUT_OF_ITERATIONS;
        }
        if (try_step(run, gain)) {
            return GK_RUNNING;
        }
    } while (recover(run));
    double share = fabs(gain) / iterate->value.objective;
    return share <= fmax(run->options->tol, rounding_gain) ? GK_CONVERGED : GK_STALLED;
}

// Only the recipe and the anchor are stored, and reading them computes the rest.
static void transfer_hessian(solver *run, const gk_snapshot *snapshot) {
    const gk_train_problem *problem = run->problem;
    gk_hessian_recipe *recipe = &run->inverse.recipe;
    size_t most_rows = gk_can_invert_hessian(problem, false) ? problem->data.rows.count : 0;
    run->is_uncorrelated = gk_snapshot_count(snapshot, "uncorrelated", run->is_uncorrelated, 1);
    recipe->rows = gk_snapshot_count(snapshot, "hessian-rows", recipe->rows, most_rows);
    recipe->is_whole = gk_snapshot_count(snapshot, "hessian-whole", recipe->is_whole,
                                         recipe->rows > 0 && gk_can_invert_hessian(problem, true));
    recipe->negligible = gk_snapshot_number(snapshot, "hessian-negligible", recipe->negligible);
    gk_snapshot_numbers(snapshot, "hessian-at", run->inverse.anchor,
                        recipe->rows ? gk_parameter_count(problem) : 0);
    if (snapshot->reader) {
        gk_inverse_hessian_compute(&run->inverse, problem);
        gk_preconditioner_install(&run->preconditioner, &run->inverse);
    }
}

static void transfer(void *opened, const gk_snapshot *snapshot) {
    solver *run = opened;
    gk_snapshot_vector(snapshot, "gradient", run->gradient);
    gk_snapshot_numbers(snapshot, "gains", run->gains, REMEMBERED_GAINS);
    run->is_confirming = gk_snapshot_count(snapshot, "confirming", run->is_confirming, 1);
    run->hessian_iteration = gk_snapshot_count(snapshot, "hessian-iteration",
                                               run->hessian_iteration, run->iterate->iterations);
    transfer_hessian(run, snapshot);
    gk_lbfgs_transfer(&run->memory, snapshot);
}

const gk_solver gk_quasi_newton_solver = {
    .settle = settle,
    .storage = storage,
    .open = open_solver,
    .close = close_solver,
    .attach = attach,
    .begin = begin,
    .step = step,
    .transfer = transfer,
};
