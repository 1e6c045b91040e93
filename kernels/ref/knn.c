#include "kernels/ref/knn.h"

#include "common/memory.h"
#include "kernels/self_join.h"
#include "rows/row_access.h"
#include "rows/simd.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    gk_knn_problem problem;
    gk_rows queries;
    double *distances;        // from one query to each row
    gk_neighbour *candidates; // room for every row
    gk_neighbour *nearest;    // k for each query
    double pairs;
} search;

GK_ALSO_FOR("fma")
void gk_ref_measure_all(const gk_rows *reference, gk_measure measure, const gk_rows *queries,
                        size_t query, double *distances) {
    size_t width = reference->width;
    double *query_values = gk_alloc(width, sizeof *query_values);
    double *row_values = gk_alloc(width, sizeof *row_values);
    gk_rows_load(queries, query, 1, query_values);
    for (size_t row = 0; row < reference->count; row++) {
        gk_rows_load(reference, row, 1, row_values);
        distances[row] = gk_distance(measure, row_values, query_values, width);
    }
    free(row_values);
    free(query_values);
}

int gk_ref_compare_neighbours(const void *left, const void *right) {
    gk_neighbour a = *(const gk_neighbour *)left;
    gk_neighbour b = *(const gk_neighbour *)right;
    return (int)gk_is_nearer(b, a) - (int)gk_is_nearer(a, b);
}

static void *open_search(const gk_knn_problem *problem) {
    search *state = gk_alloc(1, sizeof *state);
    *state = (search){
        .problem = *problem,
        .distances = gk_alloc(problem->reference.count, sizeof(double)),
        .candidates = gk_alloc(problem->reference.count, sizeof(gk_neighbour)),
        .nearest = gk_alloc(problem->most_queries * problem->k, sizeof(gk_neighbour)),
    };
    return state;
}

static void close_search(void *context) {
    search *state = context;
    free(state->distances);
    free(state->candidates);
    free(state->nearest);
    free(state);
}

static void load(void *context, const gk_rows *queries) {
    ((search *)context)->queries = *queries;
}

static void measure_query(search *state, size_t query) {
    const gk_knn_problem *problem = &state->problem;
    gk_ref_measure_all(&problem->reference, problem->measure, &state->queries, query,
                       state->distances);
    state->pairs += (double)problem->reference.count;
}

// Whenever 2k candidates have gathered, they are sorted and the farther half is dropped. From then
// on a row must be nearer than the k-th to become a candidate.
static void select_nearest(search *state, gk_neighbour *nearest) {
    size_t k = state->problem.k;
    gk_neighbour *candidates = state->candidates;
    size_t count = 0;
    double threshold = INFINITY;
    for (size_t row = 0; row < state->problem.reference.count; row++) {
        if (state->distances[row] < threshold) {
            candidates[count++] = (gk_neighbour){state->distances[row], row};
        }
        if (count == 2 * k) {
            qsort(candidates, count, sizeof *candidates, gk_ref_compare_neighbours);
            count = k;
            threshold = candidates[k - 1].distance;
        }
    }
    qsort(candidates, count, sizeof *candidates, gk_ref_compare_neighbours);
    memcpy(nearest, candidates, k * sizeof *nearest);
}

static void nearest(void *context) {
    search *state = context;
    for (size_t query = 0; query < state->queries.count; query++) {
        measure_query(state, query);
        select_nearest(state, state->nearest + query * state->problem.k);
    }
}

static void fetch(void *context, gk_neighbour *neighbours) {
    const search *state = context;
    memcpy(neighbours, state->nearest,
           state->queries.count * state->problem.k * sizeof *neighbours);
}

static void within(void *context, double limit, gk_neighbour_sink *sink, void *sink_context) {
    search *state = context;
    for (size_t query = 0; query < state->queries.count; query++) {
        measure_query(state, query);
        size_t count = 0;
        for (size_t row = 0; row < state->problem.reference.count; row++) {
            if (state->distances[row] <= limit) {
                state->candidates[count++] = (gk_neighbour){state->distances[row], row};
            }
        }
        sink(sink_context, query, 1, &count, state->candidates);
    }
}

static void join_nearest(void *context, const gk_self_join *join, const gk_shared_lists *lists) {
    search *state = context;
    for (size_t query = 0; query < state->queries.count; query++) {
        measure_query(state, query);
        size_t a = join->query_rows[query];
        for (size_t row = 0; row < state->problem.reference.count; row++) {
            size_t b = join->first_row + row;
            if (gk_join_takes(join, a, b)) {
                gk_shared_offer(lists, a, (gk_neighbour){state->distances[row], b});
                gk_shared_offer(lists, b, (gk_neighbour){state->distances[row], a});
            }
        }
    }
}

static void join_linked(void *context, const gk_self_join *join, const gk_forest *forest) {
    search *state = context;
    for (size_t query = 0; query < state->queries.count; query++) {
        measure_query(state, query);
        for (size_t row = 0; row < state->problem.reference.count; row++) {
            if (state->distances[row] <= join->limit &&
                gk_join_takes(join, join->query_rows[query], join->first_row + row)) {
                gk_join_link(join, forest, query, row);
            }
        }
    }
}

static double exact_pairs(void *context) {
    return ((const search *)context)->pairs;
}

const gk_knn_kernel gk_knn_ref_kernel = {
    .open = open_search,
    .close = close_search,
    .load = load,
    .nearest = nearest,
    .fetch = fetch,
    .within = within,
    .exact_pairs = exact_pairs,
    .join_nearest = join_nearest,
    .join_linked = join_linked,
};
