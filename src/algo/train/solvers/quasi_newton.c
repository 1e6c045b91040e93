// The default solver: preconditioned L-BFGS with a Wolfe line search. The preconditioner is
// improved as the run goes on (curvature.h). Where the exact Hessian is cheap it is computed at
// every step, which is Newton's method.
//
// Each direction predicts a gain, which is a fall in the objective. When the recent predictions are
// small, convergence is checked with a float64 gradient and a Hessian that leaves out the rows
// whose class is already certain. The curvature of one such row with a far value would otherwise
// hide all that the others have to gain.
#include "algo/train/solvers/curvature.h"
#include "algo/train/solvers/exact_solver.h"
#include "algo/train/solvers/gap.h"
#include "algo/train/solvers/lbfgs.h"
#include "algo/train/solvers/line_search.h"
#include "common/memory.h"
#include "runtime/parallel.h"

#include <stdlib.h>
#include <string.h>

enum { OWN_VECTORS = 4, REMEMBERED_GAINS = 64, MOST_RESTARTS = 5 };

typedef struct {
    gk_objective *objective;
    const gk_train_problem *problem;
    const gk_train_options *options;
    gk_iterate *iterate;
    gk_curvature curvature;
    gk_lbfgs memory;

    double *gradient;
    double gains[REMEMBERED_GAINS]; // predicted for the steps so far, the latest first
    double next_check;              // convergence is checked when `remaining` is below this

    // Whether the Hessian and the check of convergence are done for this iterate. A run that stops
    // at --max-iter has done them, and must not repeat them when it resumes from its checkpoint.
    bool is_prepared;
    gk_train_state verdict;

    // Rounding can let steps succeed for ever, so progress means beating one of these records.
    double best_objective;
    double least_remaining;
    size_t progress_iteration;
    size_t restarts; // since the objective last fell by more than GK_ACCEPTABLE_GAP

    double *direction;
    double *trial;
    double *trial_gradient;
    gk_value trial_value;
} solver;

static size_t storage(const gk_train_problem *problem) {
    return OWN_VECTORS * gk_parameter_count(problem) + gk_preconditioner_storage(problem) +
           gk_lbfgs_storage(problem);
}

static solver *open_after(gk_objective *objective, const gk_train_options *options,
                          gk_iterate *iterate, gk_curvature *earlier) {
    solver *run = gk_alloc_zeroed(1, sizeof *run);
    run->problem = objective->problem;
    run->options = options;
    run->objective = objective;
    run->iterate = iterate;
    run->curvature = gk_curvature_open(objective, iterate, options->solver, earlier);
    gk_lbfgs_open(&run->memory, objective);
    run->gradient = gk_take_vector(objective);
    run->direction = gk_take_vector(objective);
    run->trial = gk_take_vector(objective);
    run->trial_gradient = gk_take_vector(objective);
    return run;
}

static void close_solver(void *opened) {
    solver *run = opened;
    gk_curvature_close(&run->curvature);
    free(run);
}

static void *open_solver(gk_objective *objective, const gk_train_options *options,
                         gk_iterate *iterate) {
    return open_after(objective, options, iterate, NULL);
}

static void *reopen_solver(void *opened) {
    solver *earlier = opened;
    solver *run =
        open_after(earlier->objective, earlier->options, earlier->iterate, &earlier->curvature);
    close_solver(earlier);
    return run;
}

static double tolerance(const solver *run) {
    return fmax(run->options->tol, GK_FINEST_TOL);
}

static void expect_convergence(solver *run) {
    run->next_check = tolerance(run) / 2; // so that a check seldom has to be repeated
}

static void reset_records(solver *run) {
    run->best_objective = run->iterate->value.objective;
    run->least_remaining = 1;
    run->progress_iteration = run->iterate->iterations;
}

static void evaluate_at(solver *run, gk_precision precision) {
    gk_iterate *iterate = run->iterate;
    iterate->precision = precision;
    iterate->value = gk_evaluate(run->objective, precision, iterate->parameters, run->gradient);
    reset_records(run);
}

static void begin(void *opened) {
    solver *run = opened;
    run->is_prepared = false;
    run->verdict = GK_RUNNING;
    expect_convergence(run);
    evaluate_at(run, run->curvature.is_newton ? GK_EXACT : run->objective->kernel->roughest);
    if (!isfinite(run->iterate->value.objective)) {
        evaluate_at(run, GK_EXACT);
    }
}

// Estimates what is left to gain as this step's prediction plus those of the last sixth of the run.
// One step's prediction is too low when L-BFGS converges slowly.
static double recent_gains(const solver *run, double gain) {
    size_t iterations = run->iterate->iterations;
    size_t recent = run->curvature.is_newton ? gk_least(iterations, 1) : iterations / 6;
    for (size_t back = 0; back < gk_least(recent, REMEMBERED_GAINS); back++) {
        gain += run->gains[back];
    }
    return gain;
}

// Sets the direction, and returns the gain that it promises.
static double find_direction(solver *run) {
    if (run->curvature.is_newton) {
        run->memory.count = 0;
    }
    gk_lbfgs_direction(&run->memory, &run->curvature.preconditioner, run->gradient, run->direction);
    double gain = -gk_dot(run->objective, run->gradient, run->direction) / 2;
    run->iterate->remaining = recent_gains(run, fabs(gain)) / run->iterate->value.objective;
    return gain;
}

static void prepare_part(void *context, size_t part, size_t worker) {
    (void)worker;
    solver *run = context;
    if (part == 0 && run->iterate->precision != GK_EXACT) {
        evaluate_at(run, GK_EXACT);
    } else if (part == 1) {
        gk_curvature_compute(&run->curvature);
    }
}

// The host can work on the Hessian while a card finds the gradient, unless both call on ranks.
static void prepare_parts(solver *run, size_t parts) {
    if (run->problem->data.rows.spread) {
        for (size_t part = 0; part < parts; part++) {
            prepare_part(run, part, 0);
        }
    } else {
        gk_parallel_for(parts, prepare_part, run);
    }
}

// Returns the optimality gap as a share of the objective, and leaves a float64 gradient and the
// preconditioner that it judged by. `tol` is the gap that matters. A costly Hessian is computed
// only if `at_any_cost` is set.
static double measure_gap(solver *run, double tol, bool at_any_cost) {
    gk_curvature *curvature = &run->curvature;
    bool variances_suffice = gk_variances_suffice(curvature) && !at_any_cost;
    gk_hessian_recipe recipe = gk_next_hessian(curvature);
    // A row's own Newton step gains half its loss, so any row that is kept shows in the gap.
    recipe.settled = 4 * tol * run->iterate->value.objective;
    bool uses_hessian =
        recipe.rows > 0 && !variances_suffice && (at_any_cost || !gk_hessian_is_costly(curvature));
    if (uses_hessian) {
        gk_curvature_plan(curvature, recipe);
    }
    prepare_parts(run, uses_hessian ? 2 : 1);
    if (uses_hessian) {
        gk_curvature_install(curvature);
    }
    double gap =
        uses_hessian || variances_suffice
            ? gk_gap_by_preconditioner(&curvature->preconditioner, run->gradient, run->trial)
            : gk_gap_without_hessian(&curvature->preconditioner, run->gradient, run->trial);
    return gap / run->iterate->value.objective;
}

// Discards L-BFGS's pairs and the cheaper preconditioners, after a check has found far more to gain
// than they predicted.
static void distrust_memory(solver *run) {
    run->curvature.is_uncorrelated = false;
    run->memory.count = 0;
    gk_curvature_drop_classes(&run->curvature);
    gk_curvature_consider_newton(&run->curvature, 2);
}

// Checks a claim to have converged. If the claim fails, this also decides when to check next.
static bool passes_check(solver *run) {
    const double surprise = 1e3;
    const double longest_wait = 1e-4;
    gk_iterate *iterate = run->iterate;
    gk_precision precision = iterate->precision;
    double tol = tolerance(run);
    double promised = iterate->remaining;
    double gap = measure_gap(run, tol, false);
    bool is_bound = !gk_has_full_hessian(&run->curvature) && !gk_variances_suffice(&run->curvature);
    find_direction(run);
    if (iterate->remaining <= tol && gap <= (is_bound ? fmax(tol, GK_ACCEPTABLE_GAP) : tol)) {
        return true;
    }
    if (iterate->remaining <= tol || precision == GK_EXACT) {
        run->next_check = promised * fmin(fmax(tol / gap, longest_wait), 1) / 2;
    }
    if (!is_bound && gap > surprise * tol && gap > surprise * iterate->remaining) {
        distrust_memory(run);
    }
    if (run->curvature.is_newton) {
        gk_curvature_renew(&run->curvature, gk_next_hessian(&run->curvature));
    } else if (precision == GK_ROUGH) {
        evaluate_at(run, GK_FINE);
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

static void note_progress(solver *run) {
    const gk_iterate *iterate = run->iterate;
    double fall = run->best_objective / iterate->value.objective - 1;
    if (fall > 1e3 * fmax(tolerance(run), GK_VALUE_NOISE)) {
        expect_convergence(run);
    }
    if (fall > GK_ACCEPTABLE_GAP) {
        run->restarts = 0;
    }
    if (fall > 10 * GK_VALUE_NOISE) {
        reset_records(run);
    } else if (iterate->remaining < run->least_remaining / 2) {
        run->least_remaining = iterate->remaining;
        run->progress_iteration = iterate->iterations;
    }
}

// Whether the steps have stopped making progress, although the line searches succeed.
static bool is_idle(const solver *run) {
    size_t iterations = run->iterate->iterations;
    size_t patience = run->curvature.is_newton ? 10 : 20 + iterations / 4;
    return iterations - run->progress_iteration > patience;
}

// In low precision, a line search that needs many probes has most likely reached the rounding
// noise.
static int most_probes(const solver *run, double gain) {
    if (run->iterate->precision == GK_EXACT) {
        return 100;
    }
    return gain > 1e-5 * run->iterate->value.objective ? 8 : 2;
}

static bool try_step(solver *run, double gain) {
    gk_iterate *iterate = run->iterate;
    double value = iterate->value.objective;
    gk_line line = {.probe = probe,
                    .context = run,
                    .origin = {0, value, -2 * gain},
                    .noise = iterate->precision == GK_EXACT ? GK_VALUE_NOISE * value : 0,
                    .most_probes = most_probes(run, gain)};
    gk_line_point found;
    if (!(gain > 0 && isfinite(gain)) || !gk_line_search(&line, &found)) {
        return false;
    }
    if (!run->curvature.is_newton) {
        gk_lbfgs_remember(&run->memory, run->direction, found.step, run->gradient,
                          run->trial_gradient);
    }
    swap(&iterate->parameters, &run->trial);
    swap(&run->gradient, &run->trial_gradient);
    iterate->value = run->trial_value;
    iterate->iterations++;
    memmove(run->gains + 1, run->gains, sizeof run->gains - sizeof *run->gains);
    run->gains[0] = gain * fmin(found.step, 1) * fmax(found.step / 2, 1);
    note_progress(run);
    return true;
}

// Called when float64 steps fail or make no progress. Either this is the optimum, or a restart from
// a fresh Hessian may help.
static gk_train_state restart_or_stop(solver *run) {
    double tol = fmax(tolerance(run), GK_ACCEPTABLE_GAP);
    distrust_memory(run);
    double gap = measure_gap(run, tol, true);
    if (gap <= tol) {
        run->iterate->remaining = gap;
        return GK_CONVERGED;
    }
    if (++run->restarts == MOST_RESTARTS) {
        return GK_STALLED;
    }
    reset_records(run);
    return try_step(run, find_direction(run)) ? GK_RUNNING : GK_STALLED;
}

static bool has_converged(solver *run, double *gain) {
    *gain = find_direction(run);
    if (run->is_prepared || !(run->iterate->remaining <= run->next_check)) {
        return false;
    }
    if (passes_check(run)) {
        return true;
    }
    *gain = find_direction(run);
    return false;
}

static gk_train_state advance(solver *run) {
    gk_iterate *iterate = run->iterate;
    bool is_last = iterate->iterations >= run->options->max_iterations;
    if (gk_is_separated(run->problem, iterate)) {
        return GK_SEPARABLE;
    }
    if (gk_is_far_start(run->problem, iterate)) {
        if (is_last) {
            return GK_OUT_OF_ITERATIONS;
        }
        gk_restart_from_prior(run->objective, iterate);
        begin(run);
        return GK_RUNNING;
    }
    if (!run->is_prepared) {
        gk_curvature_renew_if_due(&run->curvature,
                                  run->gains[0] < 1e-2 * run->gains[GK_ITERATIONS_PER_HESSIAN - 1]);
    }
    if (run->curvature.is_newton && iterate->precision != GK_EXACT) {
        evaluate_at(run, GK_EXACT);
    }
    for (double gain = 0; !has_converged(run, &gain);) {
        run->is_prepared = is_last;
        if (is_last) {
            return GK_OUT_OF_ITERATIONS;
        }
        if (!is_idle(run) && try_step(run, gain)) {
            return GK_RUNNING;
        }
        if (iterate->precision == GK_EXACT) {
            return restart_or_stop(run);
        }
        evaluate_at(run, iterate->precision == GK_ROUGH ? GK_FINE : GK_EXACT);
    }
    return GK_CONVERGED;
}

static gk_train_state step(void *opened) {
    solver *run = opened;
    if (run->verdict == GK_RUNNING || run->verdict == GK_OUT_OF_ITERATIONS) {
        run->verdict = advance(run);
    }
    return run->verdict;
}

static void transfer(void *opened, const gk_snapshot *snapshot) {
    solver *run = opened;
    gk_snapshot_vector(snapshot, "gradient", run->gradient);
    gk_snapshot_numbers(snapshot, "gains", run->gains, REMEMBERED_GAINS);
    run->next_check = gk_snapshot_number(snapshot, "next-check", run->next_check);
    run->is_prepared = gk_snapshot_count(snapshot, "prepared", run->is_prepared, 1);
    run->verdict = gk_snapshot_count(snapshot, "verdict", run->verdict, GK_STALLED);
    run->best_objective = gk_snapshot_number(snapshot, "best-objective", run->best_objective);
    run->least_remaining = gk_snapshot_number(snapshot, "least-remaining", run->least_remaining);
    run->progress_iteration = gk_snapshot_count(snapshot, "progress-iteration",
                                                run->progress_iteration, run->iterate->iterations);
    run->restarts = gk_snapshot_count(snapshot, "last-resorts", run->restarts, MOST_RESTARTS);
    gk_curvature_transfer(&run->curvature, snapshot);
    gk_lbfgs_transfer(&run->memory, snapshot);
}

const gk_solver gk_quasi_newton_solver = {
    .settle = gk_settle_exact_solver,
    .storage = storage,
    .open = open_solver,
    .close = close_solver,
    .reopen = reopen_solver,
    .begin = begin,
    .step = step,
    .transfer = transfer,
};
