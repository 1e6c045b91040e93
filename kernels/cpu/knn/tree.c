// The back end that searches a k-d tree. A batch's queries are sorted by where they fall in the
// tree, so that each finds in the cache most of what it needs.
#include "kernels/cpu/knn/knn.h"

#include "common/sizes.h"
#include "kernels/cpu/knn/kd_search.h"
#include "rows/prefetch.h"
#include "rows/row_access.h"
#include "runtime/parallel.h"
#include "runtime/region.h"

#include <float.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    LOCATED_PER_TASK = 512,
    SEARCHED_PER_TASK = 4, // as one query may visit much of the tree
    SORTED_LEVEL = 2,      // its boxes hold 1024 rows, which fit the fastest cache
    MATCHES_PER_CLAIM = 1 << 12,
};

#define NOT_STORED SIZE_MAX

typedef struct {
    size_t start; // of its matches in the pool, or NOT_STORED
    size_t count;
} stored_matches;

typedef struct {
    gk_knn_problem problem;
    gk_kd_tree tree; // empty until the first search
    gk_kd_links links;
    atomic_size_t exact_pairs;

    gk_rows queries;
    double *values;  // of the queries
    uint32_t *boxes; // where each falls
    uint32_t *order; // in which to search them

    gk_neighbour *nearest; // k for each query

    double limit; // the rest is for `within`
    gk_neighbour *pool;
    atomic_size_t claimed; // of the pool
    stored_matches *stored;
    size_t first_delivered;
    size_t *ends;
    gk_neighbour *delivered;
    size_t delivered_capacity;
} search;

static gk_suitability suits(const gk_knn_problem *problem) {
    bool is_able = problem->reference.width <= GK_MOST_TREE_WIDTH &&
                   problem->measure != GK_NEGATED_DOT &&
                   problem->reference.count / GK_LEAF_ROWS < UINT32_MAX;
    return is_able ? GK_ABLE : GK_UNABLE;
}

static void *open_search(const gk_knn_problem *problem) {
    size_t most = problem->most_queries;
    search *state = gk_alloc_zeroed(1, sizeof *state);
    state->problem = *problem;
    state->values = gk_alloc_big(most, problem->reference.width * sizeof(double));
    state->boxes = gk_alloc_big(most, sizeof *state->boxes);
    state->order = gk_alloc_big(most, sizeof *state->order);
    state->nearest = gk_alloc_big(most, problem->k * sizeof(gk_neighbour));
    return state;
}

static void close_search(void *context) {
    search *state = context;
    for (size_t level = 0; level < state->tree.levels; level++) {
        free(state->links.is_connected[level]);
    }
    gk_kd_tree_free(&state->tree);
    gk_free_big(state->values);
    gk_free_big(state->boxes);
    gk_free_big(state->order);
    gk_free_big(state->nearest);
    gk_free_big(state->pool);
    gk_free_big(state->stored);
    gk_free_big(state->ends);
    free(state->delivered);
    free(state);
}

static void load(void *context, const gk_rows *queries) {
    ((search *)context)->queries = *queries;
}

static const double *values_of(const search *state, size_t query) {
    return state->values + query * state->tree.width;
}

// No finer than is needed, and with no more boxes than queries, which keeps small batches cheap.
static size_t sorted_level(const search *state) {
    size_t level = gk_least(SORTED_LEVEL, state->tree.levels);
    while (level < state->tree.levels && state->tree.boxes[level] > state->queries.count) {
        level++;
    }
    return level;
}

static void locate_queries(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const search *state = context;
    size_t level = sorted_level(state);
    gk_rows_load(&state->queries, begin, end - begin, state->values + begin * state->tree.width);
    for (size_t query = begin; query < end; query++) {
        state->boxes[query] = (uint32_t)gk_kd_locate(&state->tree, values_of(state, query), level);
    }
}

static void build_once(search *state) {
    if (!state->tree.leaves) {
        state->tree = gk_kd_tree_build(&state->problem.reference, state->problem.measure);
    }
}

// Puts the queries in order with a counting sort, and searches them.
static void search_in_order(search *state, gk_range_function *search_range) {
    build_once(state);
    size_t count = state->queries.count;
    gk_parallel_ranges(count, LOCATED_PER_TASK, locate_queries, state);
    size_t level = sorted_level(state);
    size_t boxes = level < state->tree.levels ? state->tree.boxes[level] : 1;
    uint32_t *starts = gk_alloc_zeroed(boxes + 1, sizeof *starts);
    for (size_t query = 0; query < count; query++) {
        starts[state->boxes[query] + 1]++;
    }
    for (size_t box = 1; box < boxes; box++) {
        starts[box] += starts[box - 1];
    }
    for (size_t query = 0; query < count; query++) {
        state->order[starts[state->boxes[query]]++] = (uint32_t)query;
    }
    free(starts);
    gk_parallel_ranges(count, SEARCHED_PER_TASK, search_range, state);
}

// The query in this place of the order. Those that follow are scattered, so it asks for them.
static size_t take_query(const search *state, size_t place) {
    size_t ahead = gk_least(place + 4, state->queries.count - 1);
    __builtin_prefetch(values_of(state, state->order[ahead]));
    return state->order[place];
}

static void find_nearest(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    search *state = context;
    size_t k = state->problem.k;
    gk_neighbour short_room[GK_MOST_KEPT_SORTED]; // a thread's first malloc makes it an arena
    gk_neighbour *long_room =
        k > GK_MOST_KEPT_SORTED ? gk_alloc(gk_top_k_room(k), sizeof *long_room) : NULL;
    gk_neighbour *room = long_room ? long_room : short_room;
    size_t measured = 0;
    for (size_t place = begin; place < end; place++) {
        size_t query = take_query(state, place);
        gk_neighbour *result = state->nearest + query * k;
        gk_prefetch(result, k * sizeof *result);
        gk_top_k list = gk_top_k_open(room, k, DBL_MAX);
        measured += gk_kd_find_nearest(&state->tree, values_of(state, query), &list);
        gk_top_k_finish(&list);
        memcpy(result, room, k * sizeof *room);
    }
    state->exact_pairs += measured;
    free(long_room);
}

static void nearest(void *context) {
    search_in_order(context, find_nearest);
}

static void lend(void *context, gk_neighbour **neighbours) {
    *neighbours = ((search *)context)->nearest;
}

static void fetch(void *context, gk_neighbour *neighbours) {
    const search *state = context;
    gk_copy_big(neighbours, state->nearest,
                state->queries.count * state->problem.k * sizeof *neighbours);
}

// Takes part of the pool for one thread's use. It gets no room once the pool is spent.
static gk_kd_matches claim(search *state, size_t room) {
    size_t start = atomic_fetch_add(&state->claimed, room);
    bool fits = start + room <= gk_knn_most_found(&state->problem);
    return (gk_kd_matches){state->pool + (fits ? start : 0), fits ? room : 0, 0};
}

// Counts every query's matches, and stores them while the pool lasts.
static void find_within(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    search *state = context;
    gk_kd_matches own = claim(state, gk_least(MATCHES_PER_CLAIM, 8 * (end - begin)));
    size_t measured = 0;
    for (size_t place = begin; place < end; place++) {
        size_t query = take_query(state, place);
        measured += gk_kd_find_within(&state->tree, values_of(state, query), state->limit, &own);
        size_t count = own.count;
        if (count > own.room) {
            own = claim(state, gk_most(MATCHES_PER_CLAIM, count * gk_least(16, end - place)));
            if (own.room > 0) {
                gk_kd_find_within(&state->tree, values_of(state, query), state->limit, &own);
            }
        }
        bool is_stored = count <= own.room;
        state->stored[query] =
            (stored_matches){is_stored ? (size_t)(own.items - state->pool) : NOT_STORED, count};
        own = (gk_kd_matches){own.items + own.count, own.room - own.count, 0};
    }
    state->exact_pairs += measured;
}

// Copies the matches that were stored, and finds the others again.
static void gather_matches(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const search *state = context;
    for (size_t at = begin; at < end; at++) {
        size_t query = state->first_delivered + at;
        stored_matches stored = state->stored[query];
        gk_kd_matches into = {state->delivered + state->ends[at] - stored.count, stored.count, 0};
        if (stored.start == NOT_STORED) {
            gk_kd_find_within(&state->tree, values_of(state, query), state->limit, &into);
        } else {
            memcpy(into.items, state->pool + stored.start, stored.count * sizeof *into.items);
        }
    }
}

static void within(void *context, double limit, gk_neighbour_sink *sink, void *sink_context) {
    search *state = context;
    size_t most = gk_knn_most_found(&state->problem);
    if (!state->pool) {
        state->pool = gk_alloc_big(most, sizeof *state->pool);
        state->stored = gk_alloc_big(state->problem.most_queries, sizeof *state->stored);
        state->ends = gk_alloc_big(state->problem.most_queries, sizeof *state->ends);
    }
    state->limit = fmin(limit, DBL_MAX);
    state->claimed = 0;
    search_in_order(state, find_within);
    for (size_t first = 0, count = 0; first < state->queries.count; first += count) {
        size_t total = 0;
        for (count = 0; first + count < state->queries.count; count++) {
            size_t more = state->stored[first + count].count;
            if (count > 0 && total + more > most) {
                break;
            }
            state->ends[count] = total += more;
        }
        state->delivered = gk_grow(state->delivered, &state->delivered_capacity, total + 1,
                                   sizeof *state->delivered);
        state->first_delivered = first;
        gk_parallel_ranges(count, MATCHES_PER_CLAIM / (total / count + 1) + 1, gather_matches,
                           state);
        sink(sink_context, first, count, state->ends, state->delivered);
    }
}

static void link_queries(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    search *state = context;
    size_t measured = 0;
    for (size_t place = begin; place < end; place++) {
        size_t query = take_query(state, place);
        measured += gk_kd_link(&state->tree, values_of(state, query), query, &state->links);
    }
    state->exact_pairs += measured;
}

// It looks at pairs both ways round, since a tree saves nothing by leaving one out.
static void join_linked(void *context, const gk_self_join *join, const gk_forest *forest) {
    search *state = context;
    build_once(state);
    for (size_t level = 0; !state->links.forest && level < state->tree.levels; level++) {
        state->links.is_connected[level] = gk_alloc_zeroed(state->tree.boxes[level], sizeof(bool));
    }
    state->links.join = join;
    state->links.forest = forest;
    search_in_order(state, link_queries);
}

static double exact_pairs(void *context) {
    return (double)((search *)context)->exact_pairs;
}

const gk_knn_kernel gk_knn_tree_kernel = {
    .suits = suits,
    .open = open_search,
    .close = close_search,
    .load = load,
    .nearest = nearest,
    .fetch = fetch,
    .lend = lend,
    .within = within,
    .exact_pairs = exact_pairs,
    .join_linked = join_linked,
};
