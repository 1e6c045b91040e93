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
    double inertia = gk_lloyd_score(engine, &outcome);
    if (!(inertia < best->inertia)) {
        return false;
    }
    engine->kernel->get_centroids(engine->state, best->centroids);
    best->inertia = inertia;
    best->outcome = outcome;
    return true;
}

// What is known about the best solution so far, from which the next swap is chosen.
typedef struct {
    const gk_kmeans_problem *problem;
    gk_assignment assignment; // of the best solution
    gk_split *splits;
    double *merge_costs; // NaN until needed
    gk_random stream;
} swap_source;

static swap_source open_swap_source(const gk_kmeans_problem *problem, const double *centroids,
                                    gk_random stream) {
    return (swap_source){.problem = problem,
                         .assignment = {centroids,
                                        gk_alloc_big(problem->rows.count, sizeof(gk_cluster)),
                                        gk_alloc_big(problem->rows.count, sizeof(double)),
                                        gk_alloc(problem->k, sizeof(double))},
                         .splits = gk_alloc(problem->k, sizeof(gk_split)),
                         .merge_costs = gk_alloc(problem->k, sizeof(double)),
                         .stream = stream};
}

static void close_swap_source(swap_source *current) {
    gk_free_big(current->assignment.labels);
    gk_free_big(current->assignment.row_costs);
    free(current->assignment.cluster_weights);
    free(current->splits);
    free(current->merge_costs);
}

// Takes the engine's solution as the best so far. Its rows must be assigned and measured.
static void study_solution(gk_kmeans_engine *engine, swap_source *current) {
    const gk_kmeans_problem *problem = &engine->problem;
    gk_assignment *assignment = &current->assignment;
    engine->kernel->fetch(engine->state, assignment->labels, assignment->row_costs);
    for (size_t row = 0; problem->weights && row < problem->rows.count; row++) {
        assignment->row_costs[row] *= problem->weights[row];
    }
    engine->kernel->accumulate(engine->state, assignment->cluster_weights);
    gk_estimate_splits(problem, assignment, &current->stream, current->splits);
    for (size_t cluster = 0; cluster < problem->k; cluster++) {
        current->merge_costs[cluster] = NAN;
    }
}

// The least that inertia rises when this cluster is merged with another: Ward's criterion (1963).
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

// Draws some clusters other than `spared`, and returns the one with the lowest merge cost.
static size_t draw_cluster_to_remove(swap_source *current, size_t spared) {
    enum { MOST_DRAWS = 64 };
    size_t k = current->problem->k;
    size_t removed = spared;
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
            removed = cluster;
        }
    }
    return removed;
}

typedef struct {
    size_t removed; // the cluster whose centroid moves
    size_t row;     // the row that it moves onto
} move;

// Moves a centroid that is cheap to remove into the cluster that gains most from a split.
static move greedy_move(swap_source *current) {
    size_t best = 0;
    for (size_t cluster = 1; cluster < current->problem->k; cluster++) {
        best = current->splits[cluster].gain > current->splits[best].gain ? cluster : best;
    }
    // A swap can fail because the wrong centroid was removed. Halving the gain, rather than
    // clearing it, lets a very good split be tried again with another.
    current->splits[best].gain /= 2;
    return (move){draw_cluster_to_remove(current, best), current->splits[best].row};
}

// Moves any centroid onto a row that is drawn by its cost, or else by its weight.
static move random_move(swap_source *current, bool by_cost) {
    const gk_kmeans_problem *problem = current->problem;
    size_t removed = gk_random_below(&current->stream, problem->k);
    const double *masses = by_cost ? current->assignment.row_costs : problem->weights;
    return (move){removed, gk_draw_index(masses, problem->rows.count, &current->stream)};
}

size_t gk_refine(gk_kmeans_engine *engine, const gk_lloyd_options *options, size_t swaps,
                 gk_random stream, gk_swap_observer *observe, gk_kmeans_solution *best) {
    // With more rows than this, runs seldom pass through the same centroids (visited.h).
    enum { MOST_ROWS_TO_TRACK = 4096, PATIENCE = 4 };
    const gk_kmeans_problem *problem = &engine->problem;
    size_t width = problem->rows.width;
    double *start = gk_alloc(problem->k * width, sizeof *start);
    swap_source current = open_swap_source(problem, best->centroids, stream);
    engine->kernel->set_centroids(engine->state, best->centroids);
    gk_lloyd_score(engine, NULL);
    study_solution(engine, &current);

    gk_lloyd_options trial = *options;
    trial.observe = NULL;
    trial.wants_inertia = false;
    gk_visited visited = {0};
    if (problem->rows.count <= MOST_ROWS_TO_TRACK) {
        visited = gk_visited_open(problem->k, width);
        trial.visited = &visited;
    }
    size_t kept = 0;
    size_t failures = 0; // since the last swap that was kept
    for (size_t swap = 0; swap < swaps && best->inertia > 0; swap++) {
        // Greedy swaps quickly mend large faults, such as two groups that share a centroid. After
        // PATIENCE failures in a row most swaps are random, which finds smaller gains.
        bool is_greedy = failures < PATIENCE || swap % 4 == 0;
        move next = is_greedy ? greedy_move(&current) : random_move(&current, swap % 2 == 0);
        memcpy(start, best->centroids, problem->k * width * sizeof *start);
        gk_rows_load(&problem->rows, next.row, 1, start + next.removed * width);

        bool improved = gk_try_start(engine, &trial, start, best);
        failures = improved ? 0 : failures + 1;
        if (improved) {
            study_solution(engine, &current);
            kept++;
        }
        observe(options->context, swap + 1, improved, best->inertia);
    }
    gk_visited_close(&visited);
    close_swap_source(&current);
    free(start);
    return kept;
}
