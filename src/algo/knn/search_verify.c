#include "algo/knn/search_verify.h"

#include "algo/knn/metric.h"
#include "common/memory.h"
#include "common/random.h"
#include "common/sizes.h"
#include "kernels/ref/knn.h"
#include "rows/row_access.h"
#include "rows/spread.h"
#include "runtime/paging.h"
#include "runtime/parallel.h"
#include "runtime/region.h"

#include <stdlib.h>

// An answer may be as long as the reference, so only its hash is kept.
typedef struct gk_sampled_query {
    double *values; // scaled
    size_t row;
    size_t number;
    double farthest; // the k-th distance of a full list, else the radius
    uint64_t digest;
    gk_neighbour_list near; // while it is checked: this rank's rows that are within `farthest`
} sampled_query;

static uint64_t digest_of(gk_neighbour_list list, bool unordered) {
    uint64_t digest = list.count;
    for (size_t rank = 0; rank < list.count; rank++) {
        uint64_t item = gk_random_at(gk_bits_of(list.items[rank].distance), list.items[rank].row);
        digest += gk_random_at(item, unordered ? 0 : rank);
    }
    return digest;
}

// Reservoir sampling (Vitter, 1985, Algorithm R): every query so far is in the sample with the same
// probability.
void gk_verifier_offer(gk_verifier *verifier, const gk_rows *queries, size_t row, size_t number,
                       gk_neighbour_list answer) {
    size_t slot = verifier->offered++;
    if (slot < verifier->wanted) {
        verifier->sample =
            gk_grow(verifier->sample, &verifier->capacity, slot + 1, sizeof(sampled_query));
        verifier->sample[slot].values = gk_alloc(verifier->space->rows.width, sizeof(double));
    } else {
        slot = gk_random_at(gk_scramble(verifier->seed), slot) % verifier->offered;
        if (slot >= verifier->wanted) {
            return;
        }
    }
    const gk_search_options *options = verifier->options;
    sampled_query *query = &verifier->sample[slot];
    if (!options->self && options->metric == GK_HAVERSINE) {
        gk_rows place = gk_rows_slice(queries, row, 1);
        gk_row_subset vector = gk_unit_vectors_of(&place, options->longitude_first);
        gk_rows_load(&vector.rows, 0, 1, query->values);
        gk_row_subset_free(&vector);
    } else if (!options->self) {
        gk_rows scaled = gk_feature_space_apply(verifier->space, queries);
        gk_rows_load(&scaled, row, 1, query->values);
    }
    query->row = row;
    query->number = number;
    query->farthest = options->radius;
    if (answer.count == options->k) {
        query->farthest = fmin(query->farthest, answer.items[answer.count - 1].distance);
    }
    query->digest = digest_of(answer, options->unordered);
}

static void measure(const gk_verifier *verifier, const sampled_query *query, size_t first,
                    size_t count, double *distances) {
    const gk_feature_space *space = verifier->space;
    gk_metric metric = verifier->options->metric;
    gk_rows seen = {query->values, GK_FLOAT64, 1, .width = space->rows.width};
    double norm = metric == GK_COSINE ? gk_norm(query->values, seen.width) : 1;
    seen.norms = norm == 0 ? NULL : &norm;
    gk_rows rows = gk_rows_slice(&space->rows, first, count);
    gk_will_touch(gk_rows_stored(&rows, 0));
    gk_ref_measure_all(&rows, gk_measure_of(metric), &seen, 0, distances);
    for (size_t at = 0; at < count; at++) {
        if (norm == 0 || (space->norms.is_zero && space->norms.is_zero[first + at])) {
            distances[at] = GK_ZERO_VECTOR_DISTANCE;
        }
    }
}

typedef struct {
    const gk_verifier *verifier;
    sampled_query *queries;
} round_of_checks;

// Lists the rows that are at least as near as the answer's last neighbour. That is enough: if the
// last distance is wrong, the list differs from the answer, and so does its digest.
static void list_near_rows(void *context, size_t task, size_t worker) {
    (void)worker;
    const round_of_checks *round = context;
    const gk_search_options *options = round->verifier->options;
    const gk_rows *rows = &round->verifier->space->rows;
    sampled_query *query = &round->queries[task];
    size_t step = gk_rows_per_task(rows->width);
    double *distances = gk_alloc(step, sizeof *distances);
    gk_neighbour_list near = {0};
    size_t capacity = 0;
    for (size_t first = 0; first < rows->count; first += step) {
        size_t count = gk_least(step, rows->count - first);
        measure(round->verifier, query, first, count, distances);
        for (size_t at = 0, row = gk_first_row(rows) + first; at < count; at++, row++) {
            if (gk_reported_distance(options, distances[at]) <= query->farthest &&
                !(options->self && row == query->row)) {
                near.items = gk_grow(near.items, &capacity, near.count + 1, sizeof *near.items);
                near.items[near.count++] = (gk_neighbour){distances[at], row};
            }
        }
    }
    query->near = near;
    free(distances);
}

static bool are_grouped(const gk_forest *groups, size_t row, gk_neighbour_list near) {
    uint32_t root = gk_forest_root(groups, (uint32_t)row);
    bool are_so = near.count > 0 || root == row;
    for (size_t at = 0; at < near.count; at++) {
        are_so &= gk_forest_root(groups, (uint32_t)near.items[at].row) == root;
    }
    return are_so;
}

static size_t keep_earlier_kept(const bool *is_duplicate, size_t row, gk_neighbour_list near) {
    size_t count = 0;
    for (size_t at = 0; at < near.count; at++) {
        near.items[count] = near.items[at];
        count += near.items[at].row < row && !is_duplicate[near.items[at].row];
    }
    return count;
}

static bool agrees(const gk_verifier *verifier, const sampled_query *query,
                   gk_neighbour_list near) {
    const gk_search_options *options = verifier->options;
    if (options->wanted == GK_CONNECTIONS) {
        return are_grouped(verifier->groups, query->row, near);
    }
    if (options->wanted == GK_NEAREST_KEPT) {
        near.count = keep_earlier_kept(verifier->is_duplicate, query->row, near);
    }
    if (near.count > 0) {
        qsort(near.items, near.count, sizeof *near.items, gk_ref_compare_neighbours);
    }
    near.count = gk_least(near.count, options->wanted == GK_NEAREST_KEPT ? 1 : options->k);
    for (size_t rank = 0; rank < near.count; rank++) {
        near.items[rank].distance = gk_reported_distance(options, near.items[rank].distance);
    }
    return digest_of(near, options->unordered) == query->digest;
}

static bool agrees_across_ranks(const gk_verifier *verifier, const sampled_query *query) {
    gk_neighbour_list all = {0};
    all.items =
        gk_join_at_first_rank(query->near.items, query->near.count, sizeof *all.items, &all.count);
    bool does_agree = !all.items || agrees(verifier, query, all);
    gk_free_big(all.items);
    return does_agree;
}

// Gives every rank the sample with its queries' values, and returns its size. Only rank 0 has seen
// the answers, and under `self` the values may be on any rank.
static size_t share_sample(gk_verifier *verifier) {
    gk_rows rows = verifier->space->rows;
    size_t count = gk_least(verifier->offered, verifier->wanted);
    if (rows.spread) {
        gk_ranks_broadcast(&count, sizeof count, 0);
        verifier->sample =
            gk_grow(verifier->sample, &verifier->capacity, count, sizeof(sampled_query));
    }
    rows.norms = NULL;
    for (sampled_query *query = verifier->sample; count > 0 && query < verifier->sample + count;
         query++) {
        if (rows.spread) {
            double *values = gk_rank() == 0 ? query->values : gk_alloc(rows.width, sizeof *values);
            gk_ranks_broadcast(query, sizeof *query, 0);
            query->values = values;
        }
        if (verifier->options->self) {
            gk_rows_collect(&rows, query->row, query->values);
        } else if (rows.spread) {
            gk_ranks_broadcast(query->values, rows.width * sizeof(double), 0);
        }
    }
    return count;
}

bool gk_verifier_finish(gk_verifier *verifier, size_t *wrong_number) {
    size_t count = share_sample(verifier);
    size_t step = 2 * gk_thread_count();
    *wrong_number = SIZE_MAX;
    for (size_t slot = 0; slot < count; slot++) {
        sampled_query *query = &verifier->sample[slot];
        if (slot % step == 0) {
            gk_parallel_for(gk_least(step, count - slot), list_near_rows,
                            &(round_of_checks){verifier, query});
        }
        bool is_right = verifier->space->rows.spread ? agrees_across_ranks(verifier, query)
                                                     : agrees(verifier, query, query->near);
        *wrong_number = is_right ? *wrong_number : gk_least(*wrong_number, query->number);
        free(query->near.items);
        free(query->values);
    }
    free(verifier->sample);
    *verifier = (gk_verifier){0};
    return *wrong_number == SIZE_MAX;
}
