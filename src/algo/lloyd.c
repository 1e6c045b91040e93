#include "algo/lloyd.h"

#include "algo/row_set.h"
#include "common/clock.h"
#include "common/memory.h"

#include <stdlib.h>

static void assign(gk_kmeans_engine *engine) {
    size_t rechecked = engine->kernel->assign(engine->state);
    engine->rechecked += (double)rechecked / (double)engine->problem.rows.count;
    engine->assignments++;
}

// A heap of rows: the farthest from its centroid first, and the earlier of two as far.
typedef struct {
    size_t *rows;
    size_t count;
    const double *distances;
} farthest_rows;

static bool comes_before(const farthest_rows *heap, size_t a, size_t b) {
    return heap->distances[a] != heap->distances[b] ? heap->distances[a] > heap->distances[b]
                                                    : a < b;
}

static void sift_down(farthest_rows *heap, size_t at) {
    size_t row = heap->rows[at];
    for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
        child +=
            child + 1 < heap->count && comes_before(heap, heap->rows[child + 1], heap->rows[child]);
        if (!comes_before(heap, heap->rows[child], row)) {
            break;
        }
        heap->rows[at] = heap->rows[child];
    }
    heap->rows[at] = row;
}

static size_t take_farthest(farthest_rows *heap) {
    size_t row = heap->rows[0];
    heap->rows[0] = heap->rows[--heap->count];
    sift_down(heap, 0);
    return row;
}

// Gives each cluster that has no weight the farthest row that is left. It passes over rows that
// would not help: one that lies on its centroid, is the last of its cluster, or equals an earlier
// choice. Returns whether any row was moved.
static bool refill_empty_clusters(gk_kmeans_engine *engine, const double *cluster_weights) {
    const gk_kmeans_problem *problem = &engine->problem;
    size_t empty = 0;
    for (size_t cluster = 0; cluster < problem->k; cluster++) {
        empty += cluster_weights[cluster] == 0;
    }
    if (empty == 0) {
        return false;
    }

    size_t count = problem->rows.count;
    gk_cluster *labels = gk_alloc_big(count, sizeof *labels);
    double *distances = gk_alloc_big(count, sizeof *distances);
    engine->kernel->measure(engine->state);
    engine->kernel->fetch(engine->state, labels, distances);

    size_t *members = gk_alloc_zeroed(problem->k, sizeof *members);
    farthest_rows heap = {gk_alloc_big(count, sizeof(size_t)), 0, distances};
    for (size_t row = 0; row < count; row++) {
        if (!problem->weights || problem->weights[row] > 0) {
            members[labels[row]]++;
            heap.rows[heap.count] = row;
            heap.count += distances[row] > 0;
        }
    }
    for (size_t at = heap.count / 2; at-- > 0;) {
        sift_down(&heap, at);
    }

    gk_row_set chosen = gk_row_set_open(&problem->rows, empty);
    for (gk_cluster cluster = 0; chosen.count < empty && heap.count > 0;) {
        size_t row = take_farthest(&heap);
        if (members[labels[row]] > 1 && gk_row_set_add(&chosen, row)) {
            while (cluster_weights[cluster] != 0) {
                cluster++;
            }
            members[labels[row]]--;
            engine->kernel->relabel(engine->state, row, cluster++);
        }
    }
    free(gk_row_set_finish(&chosen));
    gk_free_big(heap.rows);
    free(members);
    gk_free_big(distances);
    gk_free_big(labels);
    return chosen.count > 0;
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
        double inertia = measures ? kernel->measure(engine->state) : NAN;
        size_t moved = kernel->accumulate(engine->state, cluster_weights);
        if (outcome.iterations++ == 0) {
            moved = engine->problem.rows.count; // the back end compared with an earlier run
        }
        bool refilled = refill_empty_clusters(engine, cluster_weights);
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
    return engine->kernel->measure(engine->state);
}
