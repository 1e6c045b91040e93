#include "algo/search_verify.h"

#include "common/memory.h"
#include "common/parallel.h"
#include "common/random.h"
#include "common/row_access.h"
#include "kernels/ref/knn.h"

#include <stdlib.h>

// A digest stands for the answer, which may be as long as the reference.
typedef struct gk_sampled_query {
    double *values; // scaled
    size_t row;
    size_t number;
    double farthest; // of a full list of k; else the radius
    uint64_t digest;
    bool agrees;
} sampled_query;

static uint64_t digest_of(gk_neighbour_list list, bool unordered) {
    uint64_t digest = list.count;
    for (size_t rank = 0; rank < list.count; rank++) {
        uint64_t item = gk_random_at(gk_bits_of(list.items[rank].distance), list.items[rank].row);
        digest += gk_random_at(item, unordered ? 0 : rank);
    }
    return digest;
}

// Reservoir sampling: every query so far has the same chance of being in the sample.
void gk_verifier_offer(gk_verifier *verifier, const gk_rows *queries, size_t row, size_t number,
                       gk_neighbour_list answer) {
    size_t slot = verifier->offered++;
    if (slot < verifier->wanted) {
        verifier->sample =
            gk_grow(verifier->sample, &verifier->capacity, slot + 1, sizeof(sampled_query));
        verifier->sample[slot].values = gk_alloc(queries->width, sizeof(double));
    } else {
        slot = gk_random_at(gk_scramble(verifier->seed), slot) % verifier->offered;
        if (slot >= verifier->wanted) {
            return;
        }
    }
    const gk_search_options *options = verifier->options;
    sampled_query *query = &verifier->sample[slot];
    gk_rows scaled = gk_feature_space_apply(verifier->space, queries);
    gk_rows_load(&scaled, row, 1, query->values);
    query->row = row;
    query->number = number;
    query->farthest = options->radius;
    if (answer.count == options->k) {
        query->farthest = fmin(query->farthest, answer.items[answer.count - 1].distance);
    }
    query->digest = digest_of(answer, options->unordered);
}

static void measure_all(const gk_verifier *verifier, const sampled_query *query,
                        double *distances) {
    const gk_feature_space *space = verifier->space;
    gk_metric metric = verifier->options->metric;
    gk_rows seen = {query->values, GK_FLOAT64, 1, .width = space->rows.width};
    double norm = metric == GK_COSINE ? gk_norm(query->values, seen.width) : 1;
    seen.norms = norm == 0 ? NULL : &norm;
    gk_ref_measure_all(&space->rows, gk_measure_of(metric), &seen, 0, distances);
    for (size_t row = 0; row < space->rows.count; row++) {
        if (norm == 0 || (space->norms.is_zero && space->norms.is_zero[row])) {
            distances[row] = GK_DIRECTIONLESS;
        }
    }
}

// Only rows as near as the answer's last are sorted. If that one is wrong, so is the digest.
static void check_query(void *context, size_t slot, size_t worker) {
    (void)worker;
    const gk_verifier *verifier = context;
    const gk_search_options *options = verifier->options;
    sampled_query *query = &verifier->sample[slot];
    size_t rows = verifier->space->rows.count;
    double *distances = gk_alloc(rows, sizeof *distances);
    measure_all(verifier, query, distances);
    gk_neighbour_list list = {gk_alloc(rows, sizeof(gk_neighbour)), 0};
    for (size_t row = 0; row < rows; row++) {
        if (gk_reported_distance(options->metric, distances[row]) <= query->farthest &&
            !(options->self && row == query->row)) {
            list.items[list.count++] = (gk_neighbour){distances[row], row};
        }
    }
    qsort(list.items, list.count, sizeof *list.items, gk_ref_compare_neighbours);
    list.count = list.count < options->k ? list.count : options->k;
    for (size_t rank = 0; rank < list.count; rank++) {
        list.items[rank].distance =
            gk_reported_distance(options->metric, list.items[rank].distance);
    }
    query->agrees = digest_of(list, options->unordered) == query->digest;
    free(list.items);
    free(distances);
}

bool gk_verifier_finish(gk_verifier *verifier, size_t *wrong_number) {
    size_t count = verifier->offered < verifier->wanted ? verifier->offered : verifier->wanted;
    gk_parallel_for(count, check_query, verifier);
    *wrong_number = SIZE_MAX;
    for (size_t slot = 0; slot < count; slot++) {
        const sampled_query *query = &verifier->sample[slot];
        if (!query->agrees && query->number < *wrong_number) {
            *wrong_number = query->number;
        }
        free(query->values);
    }
    free(verifier->sample);
    *verifier = (gk_verifier){0};
    return *wrong_number == SIZE_MAX;
}
