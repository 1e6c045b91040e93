#include "algo/kmeans/empty_clusters.h"

#include "algo/kmeans/start/row_set.h"
#include "common/memory.h"
#include "rows/spread.h"
#include "runtime/paging.h"
#include "runtime/region.h"

#include <stdlib.h>

// A heap of this rank's rows: the farthest from its centroid first, and the earlier of two as far.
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
    // Sifting from the root touches pages all over the heap, which may be paged from disk. While
    // the heap is being built, successive calls touch the same pages.
    bool is_scattered = at == 0;
    size_t row = heap->rows[at];
    for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
        if (is_scattered) {
            gk_keep_to_budget();
        }
        child +=
            child + 1 < heap->count && comes_before(heap, heap->rows[child + 1], heap->rows[child]);
        if (!comes_before(heap, heap->rows[child], row)) {
            break;
        }
        heap->rows[at] = heap->rows[child];
    }
    heap->rows[at] = row;
}

// Gives the number of the farthest row on any rank. False when none is left.
static bool take_farthest(farthest_rows *heap, const gk_rows *rows, size_t *number) {
    double own = heap->count > 0 ? heap->distances[heap->rows[0]] : 0;
    double farthest = own;
    gk_reduce_across(rows->spread, &farthest, 1, GK_MOST_NUMBER);
    if (farthest == 0) {
        return false;
    }
    double earliest = own == farthest ? (double)(gk_first_row(rows) + heap->rows[0]) : INFINITY;
    gk_reduce_across(rows->spread, &earliest, 1, GK_LEAST_NUMBER);
    *number = (size_t)earliest;
    size_t row = 0;
    if (gk_holds_row(rows, *number, &row)) {
        heap->rows[0] = heap->rows[--heap->count];
        sift_down(heap, 0);
    }
    return true;
}

bool gk_refill_empty_clusters(gk_kmeans_engine *engine, const double *cluster_weights) {
    const gk_kmeans_problem *problem = &engine->problem;
    const gk_rows *rows = &problem->rows;
    size_t empty = 0;
    for (size_t cluster = 0; cluster < problem->k; cluster++) {
        empty += cluster_weights[cluster] == 0;
    }
    if (empty == 0) {
        return false;
    }

    gk_cluster *labels = gk_alloc_big(rows->count, sizeof *labels);
    double *distances = gk_alloc_big(rows->count, sizeof *distances);
    engine->kernel->measure(engine->state);
    engine->kernel->fetch(engine->state, labels, distances);

    size_t *members = gk_alloc_zeroed(problem->k, sizeof *members);
    farthest_rows heap = {gk_alloc_big(rows->count, sizeof(size_t)), 0, distances};
    for (size_t row = 0; row < rows->count; row++) {
        if (!problem->weights || problem->weights[row] > 0) {
            members[labels[row]]++;
            heap.rows[heap.count] = row;
            heap.count += distances[row] > 0;
        }
    }
    gk_reduce_across(rows->spread, members, problem->k, GK_ADD_INTEGERS);
    for (size_t at = heap.count / 2; at-- > 0;) {
        sift_down(&heap, at);
    }

    gk_row_set chosen = gk_row_set_open(rows, empty);
    size_t number = 0;
    for (gk_cluster cluster = 0; chosen.count < empty && take_farthest(&heap, rows, &number);) {
        gk_cluster label = 0;
        gk_collect(rows, labels, sizeof label, &number, 1, &label);
        if (members[label] > 1 && gk_row_set_collect(&chosen, number)) {
            while (cluster_weights[cluster] != 0) {
                cluster++;
            }
            members[label]--;
            size_t row = 0;
            if (gk_holds_row(rows, number, &row)) {
                engine->kernel->relabel(engine->state, row, cluster);
            }
            cluster++;
        }
    }
    free(gk_row_set_finish(&chosen));
    gk_free_big(heap.rows);
    free(members);
    gk_free_big(distances);
    gk_free_big(labels);
    return chosen.count > 0;
}
