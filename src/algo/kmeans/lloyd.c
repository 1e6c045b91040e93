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

gk_lloyd_outcome gk_lloyd(gk_kmeans_engine *engine, const gk_lloyd_options *options) {
    const gk_kmeans_kernel *kernel = engine->kernel;
    size_t k = engine->problem.k;
    double *cluster_weights = gk_alloc(k, sizeof *cluster_weights);
    double *shifts = gk_alloc(k, sizeof *shifts);
    bool measures = options->wants_inertia || options->loss_tol > 0;
    double previous_inertia = NAN;

    gk_lloyd_outcome outcome = {0};
    while (!outcome.converged && outcome.iterations < options->max_iterations) {
        if (options->visited) {
            kernel->get_centroids(engine->state, options->visited->centroids);
            outcome.abandoned = gk_visit(options->visited);
            if (outcome.abandoned) {
                break;
            }
        }
        double start = options->observe ? gk_seconds() : 0;
        assign(engine);
        double inertia = measures ? gk_total_value(kernel->measure(engine->state)) : NAN;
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

        double shift = 0;
        for (size_t cluster = 0; cluster < k; cluster++) {
            shift += shifts[cluster];
        }
        bool stalled = options->loss_tol > 0 &&
                       previous_inertia - inertia < options->loss_tol * previous_inertia;
        previous_inertia = inertia;
        outcome.labels_current = !refilled && moved == 0;
        outcome.converged = !refilled && (moved == 0 || shift <= options->shift_limit || stalled);
        if (options->observe) {
            options->observe(options->context, outcome.iterations, inertia, moved,
                             gk_seconds() - start);
        }
    }
    free(shifts);
    free(cluster_weights);
    return outcome;
}

double gk_lloyd_score(gk_kmeans_engine *engine, bool labels_current) {
    if (!labels_current) {
        assign(engine);
    }
    return gk_total_value(engine->kernel->measure(engine->state));
}
