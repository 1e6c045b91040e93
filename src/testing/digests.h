// Runs a back end through a whole job, and digests all that it gives into one number.
#ifndef GK_TESTING_DIGESTS_H
#define GK_TESTING_DIGESTS_H

#include "common/memory.h"
#include "kernels/kmeans.h"
#include "kernels/knn.h"
#include "rows/row_access.h"
#include "testing/testing.h"

static inline uint64_t mix(uint64_t digest, uint64_t value) {
    gk_test_random random = {digest ^ value};
    return gk_test_bits(&random);
}

// Of the labels and the inertia after each iteration. There are enough of them for margins to pass
// most rows over, and late on a row is relabelled and a centroid jumps.
static inline uint64_t lloyd_digest(const gk_kmeans_kernel *kernel,
                                    const gk_kmeans_problem *problem) {
    enum { ITERATIONS = 16, RELABELLING = 11, JUMP = 13 };
    const gk_rows *rows = &problem->rows;
    double *centroids = gk_alloc(problem->k, rows->width * sizeof *centroids);
    gk_cluster *labels = gk_alloc(rows->count, sizeof *labels);
    for (size_t at = 0; at < problem->k * rows->width; at++) {
        centroids[at] = gk_rows_value(rows, at / rows->width, at % rows->width);
    }
    void *state = kernel->open(problem);
    kernel->prepare(state);
    kernel->set_centroids(state, centroids);
    uint64_t digest = 0;
    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
        kernel->assign(state);
        digest = mix(digest, (uint64_t)gk_bits_of(gk_total_value(kernel->measure(state))));
        kernel->fetch(state, labels, NULL);
        for (size_t row = 0; row < rows->count; row++) {
            digest = mix(digest, labels[row]);
        }
        if (iteration == RELABELLING) {
            kernel->relabel(state, 0, (gk_cluster)((labels[0] + 1) % problem->k));
        }
        digest = mix(digest, kernel->accumulate(state, centroids));
        kernel->update(state, centroids);
        if (iteration == JUMP) {
            kernel->get_centroids(state, centroids);
            gk_rows_load(rows, rows->count / 2, 1, centroids);
            kernel->set_centroids(state, centroids);
        }
    }
    kernel->close(state);
    free(labels);
    free(centroids);
    return digest;
}

typedef struct {
    uint64_t digest;
    size_t queries;
    size_t found;
} answers;

static inline uint64_t neighbour_digest(size_t place, gk_neighbour neighbour) {
    return mix(mix(place, neighbour.row), (uint64_t)gk_bits_of(neighbour.distance));
}

// A sum, since the order within a query is free.
static inline void take_answers(void *context, size_t first, size_t queries, const size_t *ends,
                                gk_neighbour *found) {
    answers *so_far = context;
    GK_CHECK_EQUAL(first, so_far->queries);
    for (size_t query = 0, at = 0; query < queries; query++) {
        for (; at < ends[query]; at++) {
            so_far->digest += neighbour_digest(mix(0, first + query), found[at]);
        }
    }
    so_far->queries += queries;
    so_far->found += ends[queries - 1];
}

static inline answers search(const gk_knn_kernel *kernel, const gk_knn_problem *problem,
                             const gk_rows *queries, double limit) {
    answers result = {0};
    gk_neighbour *nearest = gk_alloc(queries->count, problem->k * sizeof *nearest);
    void *state = kernel->open(problem);
    kernel->load(state, queries);
    kernel->nearest(state);
    kernel->fetch(state, nearest);
    for (size_t at = 0; at < queries->count * problem->k; at++) {
        result.digest += neighbour_digest(mix(1, at), nearest[at]);
    }
    kernel->within(state, limit, take_answers, &result);
    GK_CHECK_EQUAL(result.queries, queries->count);
    kernel->close(state);
    free(nearest);
    return result;
}

#endif
