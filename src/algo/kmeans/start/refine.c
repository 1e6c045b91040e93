#include "algo/kmeans/start/refine.h"

#include "algo/kmeans/start/seeding.h"
#include "algo/kmeans/start/splits.h"
#include "common/memory.h"
#include "common/sizes.h"
#include "kernels/ref/distance.h"
#include "runtime/region.h"

#include <stdlib.h>

bool gk_try_start(gk_kmeans_engine *engine, const gk_lloyd_options *options, const double *start,
                  gk_kmeans_solution *best) {
    engine->kernel->set_centroids(engine->state, start);
    gk_lloyd_outcome outcome = gk_lloyd(engine, options);
    if (outcome.abandoned) {
        return false;
    }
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
    const gk_kmeans_problem *problem;
    gk_assignment assignment; // of the best solution
    gk_split *splits;
    double *merge_costs; // NaN until needed
    gk_random stream;
} survey;

static survey open_survey(const gk_kmeans_problem *problem, const double *centroids,
                          gk_random stream) {
    return (survey){.problem = problem,
                    .assignment = {centroids, gk_alloc_big(problem->rows.count, sizeof(gk_cluster)),
                                   gk_alloc_big(problem->rows.count, sizeof(double)),
                                   gk_alloc(problem->k, sizeof(double))},
                    .splits = gk_alloc(problem->k, sizeof(gk_split)),
                    .merge_costs = gk_alloc(problem->k, sizeof(double)),
                    .stream = stream};
}

static void close_survey(survey *current) {
    gk_free_big(current->assignment.labels);
    gk_free_big(current->assignment.row_losses);
    free(current->assignment.cluster_weights);
    free(current->splits);
    free(current->merge_costs);
}

// The engine must be assigned and measured.
static void take_survey(gk_kmeans_engine *engine, survey *current) {
    const gk_kmeans_problem *problem = &engine->problem;
    gk_assignment *assignment = &current->assignment;
    engine->kernel->fetch(engine->state, assignment->labels, assignment->row_losses);
    for (size_t row = 0; problem->weights && row < problem->rows.count; row++) {
        assignment->row_losses[row] *= problem->weights[row];
    }
    engine->kernel->accumulate(engine->state, assignment->cluster_weights);
    gk_estimate_splits(problem, assignment, &current->stream, current->splits);
    for (size_t cluster = 0; cluster < problem->k; cluster++) {
        current->merge_costs[cluster] = NAN;
    }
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

// The most dispensable of some clusters drawn at random, other than `spared`.
static size_t draw_victim(survey *current, size_t spared) {
    enum { MOST_DRAWS = 64 };
    size_t k = current->problem->k;
    size_t victim = spared;
    double least = INFINITY;
    for (size_t draw = 0; k > 1 && draw < gk_least(2 * (k - 1), MOST_DRAWS); draw++) {
        size_t cluster = (spared + 1 + gk_random_below(&current->stream, k - 1)) % k;
        double *cost = &current->merge_costs[cluster];
        if (isnan(*cost)) {
            *cost = merge_cost(current->problem, current->assignment.centroids,
                               current->assignment.cluster_weights, cluster);
        }
        if (*cost < least) {
            least = *cost;
            victim = cluster;
        }
    }
    return victim;
}

typedef struct {
    size_t victim; // the cluster whose centroid moves
    size_t row;    // onto this
} move;

static move aimed_move(survey *current) {
    size_t best = 0;
    for (size_t cluster = 1; cluster < current->problem->k; cluster++) {
        best = current->splits[cluster].gain > current->splits[best].gain ? cluster : best;
    }
    // It may fail through its victim alone, so an outstanding split gets several turns.
    current->splits[best].gain /= 2;
    return (move){draw_victim(current, best), current->splits[best].row};
}

static move blind_move(survey *current, bool by_loss) {
    const gk_kmeans_problem *problem = current->problem;
    size_t victim = gk_random_below(&current->stream, problem->k);
    const double *shares = by_loss ? current->assignment.row_losses : problem->weights;
    return (move){victim, gk_draw_index(shares, problem->rows.count, &current->stream)};
}

size_t gk_refine(gk_kmeans_engine *engine, const gk_lloyd_options *options, size_t swaps,
                 gk_random stream, gk_swap_observer *observe, gk_kmeans_solution *best) {
    enum { PATIENCE = 4, MOST_ROWS_WHERE_PATHS_MEET = 4096 };
    const gk_kmeans_problem *problem = &engine->problem;
    size_t width = problem->rows.width;
    double *start = gk_alloc(problem->k * width, sizeof *start);
    survey current = open_survey(problem, best->centroids, stream);
    engine->kernel->set_centroids(engine->state, best->centroids);
    gk_lloyd_score(engine, false);
    take_survey(engine, &current);

    gk_lloyd_options trial = *options;
    trial.observe = NULL;
    trial.wants_inertia = false;
    gk_visited visited = {0};
    if (problem->rows.count <= MOST_ROWS_WHERE_PATHS_MEET) {
        visited = gk_visited_open(problem->k, width);
        trial.visited = &visited;
    }
    size_t kept = 0;
    size_t failures = 0; // since the last swap that was kept
    for (size_t swap = 0; swap < swaps && best->inertia > 0; swap++) {
        // Taking a dispensable centroid to where it gains most mends gross faults quickly. When
        // that stops paying, mostly blind swaps find the small gains that it never tries.
        bool aimed = failures < PATIENCE || swap % 4 == 0;
        move next = aimed ? aimed_move(&current) : blind_move(&current, swap % 2 == 0);
        memcpy(start, best->centroids, problem->k * width * sizeof *start);
        gk_rows_load(&problem->rows, next.row, 1, start + next.victim * width);

        bool improved = gk_try_start(engine, &trial, start, best);
        failures = improved ? 0 : failures + 1;
        if (improved) {
            take_survey(engine, &current);
            kept++;
        }
        observe(options->context, swap + 1, improved, best->inertia);
    }
    gk_visited_close(&visited);
    close_survey(&current);
    free(start);
    return kept;
}
