// The solver for sparse rows and for an L1 penalty: truncated Newton steps by conjugate gradients,
// with a line search (Hsia, Chiang and Lin, 2018; Galli and Lin, 2021). It never forms a Hessian,
// and runs on the host. The objective's state is a gk_loss.
//
// Everything but its record of progress follows from the parameters, so a checkpoint holds little
// else.
#include "algo/train/newton_cg/dual_ascent.h"
#include "algo/train/newton_cg/optimality.h"
#include "algo/train/newton_cg/pieces.h"
#include "algo/train/newton_cg/working_set.h"
#include "algo/train/solvers/exact_solver.h"
#include "common/memory.h"
#include "runtime/region.h"

#include <stdlib.h>
#include <string.h>

enum { VECTORS = 8, PATIENCE = 5 };

static const double least_forcing = 1e-7;
static const double usual_error = 1e-11; // the backward error that is put down to rounding

typedef struct {
    gk_objective *objective;
    gk_loss *loss;
    const gk_train_options *options;
    gk_iterate *iterate;

    double *parameters; // the iterate's, by column
    double *step;
    gk_newton_system whole;
    gk_newton_room room;
    gk_sparse_hessian *hessian; // for loose steps under L1; may be NULL
    gk_optimality optimality;
    double promise; // the last direction's gain by the quadratic model, as a share of the objective
    gk_train_state verdict;
    bool has_begun;
    bool is_set_up; // `whole` and `optimality` describe the iterate

    // Rounding can let steps succeed for ever, so progress means beating one of these records.
    double best_objective;
    double least_gain;
    size_t progress_iteration;
} solver;

static size_t storage(const gk_train_problem *problem) {
    (void)problem;
    return 0;
}

static void *open_solver(gk_objective *objective, const gk_train_options *options,
                         gk_iterate *iterate) {
    gk_loss *loss = objective->state;
    double *vectors[VECTORS];
    for (size_t at = 0; at < VECTORS; at++) {
        vectors[at] = gk_alloc_big(loss->design.columns, loss->lanes * sizeof(double));
    }
    solver *run = gk_alloc(1, sizeof *run);
    *run = (solver){objective,
                    loss,
                    options,
                    iterate,
                    vectors[0],
                    vectors[1],
                    {loss->design, loss->problem->roots, loss->problem->l1_weights, vectors[0],
                     vectors[2], vectors[3], 0, NULL, NULL},
                    {vectors[4], vectors[5], vectors[6], vectors[7]},
                    .hessian = loss->problem->has_l1 ? gk_sparse_hessian_open(loss) : NULL,
                    .best_objective = 0x1p1023,
                    .least_gain = 0x1p1023};
    return run;
}

static void close_solver(void *opened) {
    solver *run = opened;
    double *vectors[VECTORS] = {
        run->parameters,     run->step,         run->whole.descent,   run->whole.scales,
        run->room.direction, run->room.product, run->room.trial_step, run->room.trial_residual};
    for (size_t at = 0; at < VECTORS; at++) {
        gk_free_big(vectors[at]);
    }
    gk_sparse_hessian_close(run->hessian);
    free(run);
}

// `fit` is that of the parameters, where the loss must have been evaluated last.
static void set_up_with(solver *run, gk_fit fit) {
    gk_iterate *iterate = run->iterate;
    gk_optimality now = run->optimality = gk_set_up_newton_system(run->loss, &run->whole, fit.loss);
    iterate->value = (gk_value){now.objective, fit};
    iterate->precision = GK_EXACT;
    iterate->remaining = fmin(now.l2_gap, now.l1_gap);
    run->is_set_up = true;
    if (now.objective < run->best_objective * (1 - 10 * GK_VALUE_NOISE) ||
        now.gain < run->least_gain / 2) {
        run->best_objective = fmin(run->best_objective, now.objective);
        run->least_gain = now.gain;
        run->progress_iteration = iterate->iterations;
    }
}

static void set_up(solver *run) {
    set_up_with(run, gk_loss_evaluate(run->loss, run->parameters));
}

static double tolerance(const solver *run) {
    return fmax(run->options->tol, GK_FINEST_TOL);
}

static void count_passes(solver *run) {
    run->objective->evaluations += run->loss->passes;
    run->loss->passes = 0;
}

static bool has_coefficients(const solver *run) {
    size_t length = (run->loss->design.columns - 1) * run->loss->lanes;
    size_t at = 0;
    while (at < length && run->parameters[at] == 0) {
        at++;
    }
    return at < length;
}

// The ascent cannot keep a model that the user gave as the start.
static bool is_ascent_due(const solver *run) {
    return run->options->solver == GK_SOLVER_AUTO && run->iterate->iterations == 0 &&
           run->options->max_iterations > 0 && gk_dual_ascent_suits(run->loss) &&
           (run->options->is_for_fold || !has_coefficients(run));
}

static void begin(void *opened) {
    solver *run = opened;
    gk_to_by_column(run->loss, run->iterate->parameters, run->parameters);
    if (is_ascent_due(run)) {
        run->iterate->value = gk_value_for_ascent(run->loss, run->parameters);
        run->iterate->precision = GK_EXACT;
    } else {
        set_up(run);
    }
    run->has_begun = true;
    count_passes(run);
}

// All its epochs are one iteration, since a checkpoint does not hold the dual variables. Returns
// whether it moved the iterate. Unless it has converged, Newton's steps go on from there.
static bool try_ascent(solver *run, double tol) {
    gk_iterate *iterate = run->iterate;
    gk_ascent_result result =
        gk_ascend_dual(run->loss, has_coefficients(run), tol, run->parameters);
    bool is_better = result.gap <= tol || result.value.objective < iterate->value.objective;
    if (is_better) {
        gk_from_by_column(run->loss, run->parameters, iterate->parameters);
        iterate->value = result.value;
        iterate->remaining = result.gap;
        iterate->iterations++;
    } else {
        gk_to_by_column(run->loss, iterate->parameters, run->parameters);
    }
    if (result.gap <= tol) {
        run->verdict = GK_CONVERGED;
    } else {
        set_up(run);
    }
    return is_better;
}

// The share of the gradient that a step may leave. It shrinks with the gradient, for superlinear
// convergence, but never below what reaches the tolerance.
static double forcing_term(const solver *run, double tol) {
    gk_optimality now = run->optimality;
    double enough = 0.5 * fmax(sqrt(tol / now.l2_gap), tol / now.l1_gap);
    // Under L1 a step's products are on few columns, so they cost little beside setting it up.
    double shrinking = pow(now.gain, run->loss->problem->has_l1 ? 1.0 / 3 : 0.25);
    return fmin(fmax(fmax(shrinking, enough), least_forcing), 0.3);
}

typedef struct {
    const solver *run;
    const gk_newton_system *system;
    gk_totals penalty; // its slope and curvature along the step, which stays in one orthant
} searching;

static gk_totals penalty_along(const void *context, size_t begin, size_t end) {
    const searching *job = context;
    size_t lanes = job->run->loss->lanes;
    gk_totals totals = {0};
    for (size_t column = begin; column < end; column++) {
        double root = job->system->roots[column];
        for (size_t at = column * lanes; at < (column + 1) * lanes; at++) {
            double parameter = job->system->parameters[at];
            double change = job->run->step[at];
            double l1_slope =
                copysign(job->system->l1_weights[column], parameter != 0 ? parameter : change);
            totals.sums[0] += (root * parameter) * (root * change) + l1_slope * change;
            totals.sums[1] += (root * change) * (root * change);
        }
    }
    return totals;
}

static gk_line_point probe(void *context, double length) {
    const searching *job = context;
    const gk_value *origin = &job->run->iterate->value;
    double slope = job->penalty.sums[0];
    double curvature = job->penalty.sums[1];
    gk_line_point point = gk_loss_along(job->run->loss, length);
    point.value += origin->objective - origin->fit.loss + length * (slope + length * curvature / 2);
    point.slope += slope + length * curvature;
    // A longer step might leave the orthant, so the search is told that the objective is flat here.
    if (job->run->loss->problem->has_l1 && length == 1) {
        point.slope = fmax(point.slope, 0);
    }
    return point;
}

// Returns the loss's slope along the step.
static double set_direction(const solver *run, const gk_working_set *set) {
    if (set->system.design.state) {
        return gk_loss_set_direction(run->loss, set->system.design, run->step);
    }
    double *spread_out = run->room.direction;
    memset(spread_out, 0, run->whole.design.columns * sizeof *spread_out);
    for (size_t at = 0; at < set->system.design.columns; at++) {
        spread_out[set->columns[at]] = run->step[at];
    }
    return gk_loss_set_direction(run->loss, run->whole.design, spread_out);
}

static searching open_search(const solver *run, const gk_newton_system *system) {
    searching job = {run, system, .penalty.most = 0};
    job.penalty =
        gk_total_over_pieces(system->design.columns, run->loss->lanes, penalty_along, &job);
    return job;
}

// Returns the step's length, or 0 if none helps.
static double search_line(solver *run, const gk_working_set *set) {
    enum { MOST_PROBES = 100 };
    searching job = open_search(run, &set->system);
    double slope = set_direction(run, set) + job.penalty.sums[0];
    double value = run->iterate->value.objective;
    run->promise = fabs(slope) / 2 / value;
    gk_line line = {probe, &job, {0, value, slope}, GK_VALUE_NOISE * value, MOST_PROBES};
    gk_line_point found;
    return slope < 0 && isfinite(slope) && gk_line_search(&line, &found) ? found.step : 0;
}

static void move(const solver *run, const gk_working_set *set, double length) {
    size_t lanes = run->loss->lanes;
    for (size_t at = 0; length > 0 && at < set->system.design.columns; at++) {
        double *parameters = run->parameters + (set->columns ? set->columns[at] : at) * lanes;
        for (size_t lane = 0; lane < lanes; lane++) {
            parameters[lane] += length * run->step[at * lanes + lane];
        }
    }
}

// Under L1 no step is longer than the whole, which nearly always lowers the objective. Trying it at
// once saves the line search's product. A failure leaves the parameters and the loss as they were.
static bool try_whole_step(solver *run, const gk_working_set *set, gk_fit *fit) {
    const gk_value *origin = &run->iterate->value;
    gk_totals penalty = open_search(run, &set->system).penalty;
    move(run, set, 1);
    *fit = gk_loss_evaluate(run->loss, run->parameters);
    double rise = fit->loss - origin->fit.loss + penalty.sums[0] + penalty.sums[1] / 2;
    if (rise < GK_VALUE_NOISE * origin->objective) {
        return true;
    }
    gk_to_by_column(run->loss, run->iterate->parameters, run->parameters);
    gk_loss_evaluate(run->loss, run->parameters);
    return false;
}

static bool take_step(solver *run, double forcing) {
    // A step of this length changes the scores by a few units.
    run->whole.least_radius = 4 * GK_DIAGONAL_SHARE * run->optimality.objective;
    // Rounding in a Hessian that is formed can hide a difference between columns.
    bool is_loose = forcing > least_forcing;
    bool is_formed = is_loose && run->loss->problem->has_l1 && gk_dense_hessian_pays(run->loss);
    gk_hessian formed =
        is_formed ? gk_dense_hessian_at(run->loss, run->iterate->parameters) : (gk_hessian){0};
    run->whole.dense_hessian = is_formed ? &formed : NULL;
    gk_working_set set;
    gk_working_set_open(&set, run->loss, &run->whole, is_loose ? run->hessian : NULL);
    gk_solve_newton_system(run->loss, &set.system, &run->room, forcing, run->step);
    run->whole.dense_hessian = NULL;
    gk_hessian_release(&formed);
    double length = 1;
    gk_fit fit;
    if (!(is_loose && run->loss->problem->has_l1 && try_whole_step(run, &set, &fit))) {
        length = search_line(run, &set);
        move(run, &set, length);
        fit = gk_loss_evaluate(run->loss, run->parameters);
    }
    gk_working_set_close(&set, run->loss);
    gk_from_by_column(run->loss, run->parameters, run->iterate->parameters);
    run->iterate->iterations += length > 0;
    set_up_with(run, fit);
    return length > 0;
}

static bool is_stationary(solver *run, double backward_error) {
    return gk_is_stationary(run->loss, &run->whole, backward_error,
                            GK_ACCEPTABLE_GAP / 10 * run->optimality.objective, run->step);
}

// When exact Newton steps get nowhere, either this is the optimum as far as float64 can tell, or
// the solver has stalled.
static gk_train_state judge_standstill(solver *run) {
    const double most_error = 1e-6;
    double error =
        fmin(usual_error + 4 * gk_rounding_of_scores(run->loss, &run->whole), most_error);
    bool is_optimum = run->iterate->remaining <= GK_ACCEPTABLE_GAP ||
                      (run->promise <= GK_ACCEPTABLE_GAP && is_stationary(run, error));
    return is_optimum ? GK_CONVERGED : GK_STALLED;
}

static gk_train_state advance(solver *run) {
    const double rounding_gain = 1e-20;
    gk_iterate *iterate = run->iterate;
    double tol = tolerance(run);
    if (gk_is_separated(run->loss->problem, iterate)) {
        return GK_SEPARABLE;
    }
    if (iterate->remaining <= tol ||
        (run->optimality.gain <= rounding_gain && is_stationary(run, usual_error))) {
        return GK_CONVERGED;
    }
    if (iterate->iterations >= run->options->max_iterations) {
        return GK_OUT_OF_ITERATIONS;
    }
    if (gk_is_far_start(run->loss->problem, iterate)) {
        gk_restart_from_prior(run->objective, iterate);
        begin(run);
        return GK_RUNNING;
    }
    // A loose solution may miss a gain between two similar columns, so one that fails to make
    // progress is followed by exact ones.
    if (iterate->iterations == run->progress_iteration && take_step(run, forcing_term(run, tol))) {
        return GK_RUNNING;
    }
    if (take_step(run, least_forcing) &&
        iterate->iterations - run->progress_iteration <= PATIENCE) {
        return GK_RUNNING;
    }
    return judge_standstill(run);
}

static gk_train_state step(void *opened) {
    solver *run = opened;
    if (run->verdict != GK_RUNNING && run->verdict != GK_OUT_OF_ITERATIONS) {
        return run->verdict;
    }
    if (!run->has_begun) {
        begin(run);
    }
    run->verdict = GK_RUNNING;
    if (run->is_set_up || !try_ascent(run, tolerance(run))) {
        run->verdict = advance(run);
        count_passes(run);
        return run->verdict;
    }
    count_passes(run);
    return GK_RUNNING;
}

static void transfer(void *opened, const gk_snapshot *snapshot) {
    solver *run = opened;
    run->best_objective = gk_snapshot_number(snapshot, "best-objective", run->best_objective);
    run->verdict = gk_snapshot_count(snapshot, "verdict", run->verdict, GK_STALLED);
    run->least_gain = gk_snapshot_number(snapshot, "least-gain", run->least_gain);
    run->progress_iteration = gk_snapshot_count(snapshot, "progress-iteration",
                                                run->progress_iteration, run->iterate->iterations);
}

const gk_solver gk_newton_cg_solver = {
    .settle = gk_settle_exact_solver,
    .storage = storage,
    .open = open_solver,
    .close = close_solver,
    .begin = begin,
    .step = step,
    .transfer = transfer,
};
