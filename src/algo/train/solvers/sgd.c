// Mini-batch stochastic gradient descent, on replicas whose parameters are averaged after each
// epoch (iterative parameter mixing: McDonald, Hall and Mann, 2010). Steps are taken as if the
// columns were standardised, so one step size suits them all. The penalty is applied as a proximal
// step, so that no strength of it can overshoot.
#include "algo/train/solvers/exact_solver.h"
#include "algo/train/solvers/widest_variance.h"
#include "common/memory.h"
#include "kernels/cpu/simd/product.h"

#include <stdlib.h>

enum { FOR_EPOCH = 1 }; // the purpose of a random stream

typedef struct {
    gk_objective *objective;
    const gk_train_options *options;
    gk_iterate *iterate;
    double *units; // on the device, like `keeps`
    double *keeps;
    double first_objective;
    gk_train_state ending; // GK_RUNNING until the result has been judged
} solver;

// Returns the reciprocal of the curvature that a batch can be expected to have. That is the whole
// table's largest curvature plus a term for the batch's own rows, which shrinks with the batch size
// and grows with the unevenness of the weights.
static double stable_step(const gk_train_problem *problem, size_t batch) {
    const double largest_variance = 0.25; // p (1 - p)
    size_t rows = gk_row_total(problem);
    double mean_weight = problem->total_weight / (double)rows;
    double unevenness = 1;
    if (problem->data.weights) {
        double squares =
            gk_host_dot(problem->data.weights, problem->data.weights, problem->data.rows.count);
        gk_reduce_across(problem->data.rows.spread, &squares, 1, GK_ADD_NUMBERS);
        unevenness = squares / (double)rows / mean_weight / mean_weight;
    }
    double own = (double)(problem->data.rows.width + 1) * unevenness / (double)batch;
    return 1 / (largest_variance * (gk_widest_variance(problem) + own));
}

static void settle(gk_train_options *options, gk_train_problem *problem) {
    const double last_step_share = 0.01;
    size_t rows = gk_row_total(problem);
    if (options->replicas == 0) {
        options->replicas = gk_clamp(rows / 32768, 1,
                                     gk_least(64, ((size_t)1 << 24) / gk_parameter_count(problem)));
    }
    size_t ranks = problem->data.rows.spread ? gk_rank_count() : 1;
    options->replicas = gk_least(gk_ceil_div(options->replicas, ranks) * ranks, rows);
    size_t share = gk_ceil_div(rows, options->replicas);
    options->batch =
        gk_least(options->batch ? options->batch : gk_clamp(share / 512, 16, 128), share);
    if (options->max_iterations == SIZE_MAX) {
        options->max_iterations = gk_clamp(20000 / gk_ceil_div(share, options->batch), 20, 1000);
    }
    if (options->step == 0) {
        // Twice the stable step is the edge of stability while every row is uncertain, which is
        // soon over. It halves the final gap on well separated classes, but it needs the default
        // decay to settle.
        options->step = (options->decay == 0 ? 2 : 1) * stable_step(problem, options->batch);
    }
    if (options->decay == 0) {
        options->decay = pow(last_step_share, 1 / (double)gk_most(options->max_iterations, 2));
    }
    // A rank's files may hold only one class, and its replicas would then never see another.
    if (ranks > 1 && !problem->dealt.spread) {
        problem->dealt = gk_row_copies_deal(&problem->data);
        problem->data = gk_problem_on(&problem->data, &problem->dealt);
    }
    problem->data.replicas = gk_ceil_div(options->replicas, ranks);
    problem->data.batch = options->batch;
}

static const gk_solver *exact_solver_for(const gk_train_problem *problem) {
    return problem->data.sparse ? &gk_newton_cg_solver : &gk_quasi_newton_solver;
}

static size_t storage(const gk_train_problem *problem) {
    return 2 * problem->pitch + gk_parameter_count(problem) +
           exact_solver_for(problem)->storage(problem);
}

static void *open_solver(gk_objective *objective, const gk_train_options *options,
                         gk_iterate *iterate) {
    const gk_train_problem *problem = objective->problem;
    solver *run = gk_alloc(1, sizeof *run);
    *run = (solver){.objective = objective, .options = options, .iterate = iterate};
    run->units = gk_take_values(objective, problem->pitch);
    run->keeps = gk_take_values(objective, problem->pitch);
    objective->vectors.ops->put(&objective->vectors, run->units, problem->units, problem->pitch);
    return run;
}

static void begin(void *opened) {
    solver *run = opened;
    gk_iterate *iterate = run->iterate;
    iterate->precision = GK_EXACT;
    iterate->value = gk_evaluate(run->objective, GK_EXACT, iterate->parameters, NULL);
    if (iterate->iterations == 0) {
        run->first_objective = iterate->value.objective;
        iterate->remaining = 1;
    }
}

static void run_epoch(solver *run) {
    gk_objective *objective = run->objective;
    const gk_train_problem *problem = objective->problem;
    const gk_train_options *options = run->options;
    size_t rows = gk_row_total(problem);
    size_t number = run->iterate->iterations;
    double step = options->step * pow(options->decay, (double)number);

    // The last batch of a share may be short, and its rows count no more for that.
    size_t share = gk_ceil_div(rows, options->replicas);
    double batches = (double)gk_ceil_div(share, options->batch) * (double)options->replicas;
    double *keeps = gk_alloc(problem->pitch, sizeof *keeps);
    for (size_t column = 0; column < problem->pitch; column++) {
        double root = problem->roots[column] * problem->units[column];
        keeps[column] = 1 / (1 + step * root * root / problem->total_weight);
    }
    objective->vectors.ops->put(&objective->vectors, run->keeps, keeps, problem->pitch);
    free(keeps);

    gk_random random = gk_random_stream(options->seed, FOR_EPOCH, number);
    gk_epoch epoch = {gk_shuffle_of(gk_random_bits(&random), rows),
                      step * batches / problem->total_weight, run->units, run->keeps};
    objective->kernel->epoch(objective->state, &epoch, run->iterate->parameters);
    objective->evaluations++;
}

// An epoch's change says nothing of how far the optimum is, as a decaying step settles anywhere. So
// the exact solver goes on from a copy of the parameters, until it has either gained more than
// `allowed` or converged. From a good result that takes a few passes.
static bool is_near_optimum(const solver *run, double allowed) {
    gk_objective *objective = run->objective;
    const gk_solver *exact = exact_solver_for(objective->problem);
    gk_train_options options = {
        .solver = GK_SOLVER_AUTO, .max_iterations = GK_DEFAULT_ITERATIONS, .tol = GK_SGD_GAP / 100};
    gk_iterate probe = {.parameters = gk_take_vector(objective)};
    gk_add_scaled(objective, probe.parameters, probe.parameters, 1, run->iterate->parameters);
    double lowest = run->iterate->value.objective / (1 + allowed - options.tol);
    void *state = exact->open(objective, &options, &probe);
    exact->begin(state);
    gk_train_state outcome = GK_RUNNING;
    while (outcome == GK_RUNNING && probe.value.objective >= lowest) {
        outcome = exact->step(state);
    }
    exact->close(state);
    return outcome == GK_CONVERGED && probe.value.objective >= lowest;
}

static gk_train_state verdict(const solver *run) {
    const gk_train_options *options = run->options;
    const gk_iterate *iterate = run->iterate;
    if (!isfinite(iterate->value.objective)) {
        return GK_DIVERGED;
    }
    if (iterate->value.fit.errors < (double)options->stop_errors) {
        return GK_CONVERGED; // the user's goal is not the optimum
    }
    if (!(iterate->remaining <= options->tol)) {
        if (iterate->iterations < options->max_iterations) {
            return GK_RUNNING;
        }
        if (iterate->value.objective > (1 + GK_SGD_GAP) * run->first_objective) {
            return GK_DIVERGED;
        }
        if (options->stop_errors > 0 || options->tol >= 0 || iterate->iterations == 0) {
            return GK_OUT_OF_ITERATIONS;
        }
    }
    return is_near_optimum(run, fmax(GK_SGD_GAP, options->tol)) ? GK_CONVERGED : GK_ABOVE_OPTIMUM;
}

static gk_train_state step(void *opened) {
    solver *run = opened;
    gk_iterate *iterate = run->iterate;
    if (run->ending == GK_RUNNING) {
        run->ending = verdict(run);
    }
    if (run->ending != GK_RUNNING) {
        return run->ending;
    }
    double before = iterate->value.objective;
    run_epoch(run);
    iterate->iterations++;
    iterate->value = gk_evaluate(run->objective, GK_EXACT, iterate->parameters, NULL);
    iterate->remaining = before > 0 ? fabs(before - iterate->value.objective) / before : 0;
    return isfinite(iterate->value.objective) ? GK_RUNNING : GK_DIVERGED;
}

static void transfer(void *opened, const gk_snapshot *snapshot) {
    solver *run = opened;
    run->first_objective = gk_snapshot_number(snapshot, "first-objective", run->first_objective);
    run->iterate->remaining = gk_snapshot_number(snapshot, "last-change", run->iterate->remaining);
}

const gk_solver gk_sgd_solver = {
    .settle = settle,
    .storage = storage,
    .open = open_solver,
    .close = free,
    .begin = begin,
    .step = step,
    .transfer = transfer,
};
