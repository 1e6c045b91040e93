#include "algo/refine.h"

#include "algo/seeding.h"
#include "common/memory.h"
#include "kernels/ref/distance.h"

#include <stdlib.h>

bool gk_try_start(gk_kmeans_engine *engine, const gk_lloyd_options *options, const double *start,
                  gk_kmeans_solution *best) {
    engine->kernel->set_centroids(engine->state, start);
    gk_lloyd_outcome outcome = gk_lloyd(engine, options);
    double inertia = gk_lloyd_score(engine, outcome.labels_current);
    if (!(inertia < best->inertia)) {
        return false;
    }
    engine->kernel->get_centroids(engine->state, best->centroids);
    best->inertia = inertia;
    best->outcome = outcome;
    return true;
}

// What swaps are drawn from.
typedef struct {
    double *row_losses;
    double *cluster_weights;
} survey;

// The engine must be assigned and measured.
static void take_survey(gk_kmeans_engine *engine, survey *into) {
    const gk_kmeans_problem *problem = &engine->problem;
    engine->kernel->fetch(engine->state, NULL, into->row_losses);
    for (size_t row = 0; problem->weights && row < problem->rows.count; row++) {
        into->row_losses[row] *= problem->weights[row];
    }
    engine->kernel->accumulate(engine->state, into->cluster_weights);
}

// The least that inertia rises when this cluster is merged with another.
static double merge_cost(const gk_kmeans_problem *problem, const double *centroids,
                         const double *weights, size_t cluster) {
    size_t width = problem->rows.width;
    if (weights[cluster] == 0) {
        return 0;
    }
    double least = INFINITY;
    for (size_t other = 0; other < problem->k; other++) {
        if (other != cluster && weights[other] > 0) {
            double gap = gk_distance(GK_SQUARED, centroids + cluster * width,
                                     centroids + other * width, width);
            least = fmin(least, gap / (1 / weights[cluster] + 1 / weights[other]));
        }
    }
    return least;
}

// The most dispensable of some clusters drawn at random.
static size_t draw_victim(const gk_kmeans_problem *problem, const double *centroids,
                          const double *weights, size_t draws, gk_random *stream) {
    size_t victim = gk_random_below(stream, problem->k);
    double least = draws > 1 ? merge_cost(problem, centroids, weights, victim) : 0;
    for (size_t draw = 1; draw < draws; draw++) {
        size_t cluster = gk_random_below(stream, problem->k);
        double cost = merge_cost(problem, centroids, weights, cluster);
        if (cost < least) {
            least = cost;
            victim = cluster;
        }
    }
    return victim;
}

size_t gk_refine(gk_kmeans_engine *engine, const gk_lloyd_options *options, size_t swaps,
                 gk_random stream, gk_swap_observer *observe, gk_kmeans_solution *best) {
    enum { MOST_DRAWS = 32, PATIENCE = 4 };
    const gk_kmeans_problem *problem = &engine->problem;
    size_t width = problem->rows.width;
    double *start = gk_alloc(problem->k * width, sizeof *start);
    survey current = {gk_alloc(problem->rows.count, sizeof(double)),
                      gk_alloc(problem->k, sizeof(double))};
    engine->kernel->set_centroids(engine->state, best->centroids);
    gk_lloyd_score(engine, false);
    take_survey(engine, &current);

    gk_lloyd_options unobserved = *options;
    unobserved.observe = NULL;
    unobserved.wants_inertia = false;
    size_t kept = 0;
    size_t failures = 0; // since the last swap that was kept
    for (size_t swap = 0; swap < swaps && best->inertia > 0; swap++) {
        // Taking a dispensable centroid to where the loss is high mends gross faults quickly. When
        // that stops paying, mostly blind swaps find the small gains that it never tries.
        bool aimed = failures < PATIENCE || swap % 4 == 0;
        size_t draws = !aimed ? 1 : problem->k < MOST_DRAWS ? problem->k : MOST_DRAWS;
        size_t victim =
            draw_victim(problem, best->centroids, current.cluster_weights, draws, &stream);
        const double *shares = aimed || swap % 2 == 0 ? current.row_losses : problem->weights;
        size_t row = gk_draw_index(shares, problem->rows.count, &stream);
        memcpy(start, best->centroids, problem->k * width * sizeof *start);
        gk_rows_load(&problem->rows, row, 1, start + victim * width);

        bool improved = gk_try_start(engine, &unobserved, start, best);
        failures = improved ? 0 : failures + 1;
        if (improved) {
            take_survey(engine, &current);
            kept++;
        }
        observe(options->context, swap + 1, improved, best->inertia);
    }
    free(current.cluster_weights);
    free(current.row_losses);
    free(start);
    return kept;
}
