#include "algo/kmeans/lloyd.h"

#include "algo/kmeans/empty_clusters.h"
#include "common/clock.h"
#include "common/memory.h"
#include "rows/spread.h"

#include <stdlib.h>

static void assign(gk_kmeans_engine *engine) {
    size_t rechecked = engine->kernel->assign(engine->state);
    engine->rechecked += (double)rechecked / (double)gk_total_rows(&engine->problem.rows);
    engine->assignments++;
}

static double sum_of(const double *values, size_t count) {
    double sum = 0;
    for (size_t at = 0; at < count; at++) {
        sum += values[at];
    }
    return sum;
}

// Moving a centroid to its cluster's mean lowers the inertia by its weight times its squared shift.
static double gain_of(const double *squared_shifts, const double *weights, size_t k) {
    double gain = 0;
    for (size_t cluster = 0; cluster < k; cluster++) {
        gain += weights[cluster] * squared_shifts[cluster];
    }
    return gain;
}

// The test of convergence compares shifts with the features' variance, as scikit-learn's does. One
// far value makes that so large that any shift looks small. It then exceeds the variance within
// clusters by much more than k, their ratio for a uniform square, and is replaced by what that
// ratio would make it.
static double uninflated_variance(const gk_kmeans_problem *problem, double variance, double inertia,
                                  double weight) {
    const double most_excess = 10;
    double expected = inertia / weight / (double)problem->rows.width * (double)problem->k;
    return variance > most_excess * expected ? expected : variance;
}

// What the tests of convergence keep from one iteration to the next.
typedef struct {
    double variance;
    double previous_inertia;
    double recent_inertia; // when it was last measured for `least_gain`
    double gained;         // by moving centroids since then
} history;

// The inertia of the assignment in hand, or NaN if nothing needs it. `least_gain` needs it only
// roughly, so it asks again only when much of it has gone.
static double inertia_if_needed(gk_kmeans_engine *engine, const gk_lloyd_options *options,
                                history *past) {
    bool is_stale = options->least_gain > 0 && past->gained >= past->recent_inertia / 8;
    if (!is_stale && !options->wants_inertia && options->loss_tol == 0) {
        return NAN;
    }
    double inertia = gk_total_value(engine->kernel->measure(engine->state));
    if (is_stale) {
        past->recent_inertia = inertia;
        past->gained = 0;
    }
    return inertia;
}

static bool has_stalled(const gk_lloyd_options *options, history *past, double inertia,
                        double gain) {
    double previous = past->previous_inertia;
    past->previous_inertia = inertia;
    past->gained += gain;
    return gain < options->least_gain * past->recent_inertia ||
           (options->loss_tol > 0 && previous - inertia < options->loss_tol * previous);
}

gk_lloyd_outcome gk_lloyd(gk_kmeans_engine *engine, const gk_lloyd_options *options) {
    const gk_kmeans_kernel *kernel = engine->kernel;
    size_t k = engine->problem.k;
    double *cluster_weights = gk_alloc(k, sizeof *cluster_weights);
    double *shifts = gk_alloc(k, sizeof *shifts);
    history past = {.variance = options->variance, .previous_inertia = NAN};

    gk_lloyd_outcome outcome = {.inertia = NAN};
    while (!outcome.converged && outcome.iterations < options->max_iterations) {
        if (options->visited) {
            kernel->get_centroids(engine->state, options->visited->centroids);
            outcome.abandoned = gk_visit(options->visited);
            if (outcome.abandoned) {
                break;
            }
        }
        double start = options->observe ? gk_seconds() : 0;
        if (!outcome.labels_current) {
            assign(engine);
        }
        double inertia = inertia_if_needed(engine, options, &past);
        size_t moved = kernel->accumulate(engine->state, cluster_weights);
        if (outcome.iterations++ == 0) {
            // The back end counted changes from the labels of an earlier run, which mean nothing.
            moved = gk_total_rows(&engine->problem.rows);
        }
        bool refilled = gk_refill_empty_clusters(engine, cluster_weights);
        if (refilled) {
            kernel->accumulate(engine->state, cluster_weights);
        }
        kernel->update(engine->state, shifts);

        bool stalled = has_stalled(options, &past, inertia, gain_of(shifts, cluster_weights, k));
        outcome.labels_current = !refilled && moved == 0;
        outcome.converged = !refilled && (moved == 0 || stalled);
        outcome.inertia = NAN;
        double shift = sum_of(shifts, k);
        // The inertia takes a pass, so it is found only when the run seems to be over, at which
        // point the caller would want it anyway.
        if (!refilled && !outcome.converged && shift <= options->tol * past.variance) {
            outcome.inertia = gk_lloyd_score(engine, NULL);
            outcome.labels_current = true;
            past.variance = uninflated_variance(&engine->problem, past.variance, outcome.inertia,
                                                sum_of(cluster_weights, k));
            outcome.converged = shift <= options->tol * past.variance;
        }
        if (options->observe) {
            options->observe(options->context, outcome.iterations, inertia, moved,
                             gk_seconds() - start);
        }
    }
    free(shifts);
    free(cluster_weights);
    return outcome;
}

double gk_lloyd_score(gk_kmeans_engine *engine, const gk_lloyd_outcome *run) {
    if (run && !isnan(run->inertia)) {
        return run->inertia;
    }
    if (!run || !run->labels_current) {
        assign(engine);
    }
    return gk_total_value(engine->kernel->measure(engine->state));
}
