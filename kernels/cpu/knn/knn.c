#include "kernels/cpu/knn/knn.h"

#include "common/memory.h"
#include "kernels/cpu/knn/knn_scan.h"
#include "rows/row_access.h"
#include "runtime/parallel.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    gk_scanner scanner;
    gk_row_subset sample; // empty until a large k needs it
    gk_scanner sampler;
    size_t k;
    gk_rows queries;
    gk_scan_result scanned;
    gk_neighbour *found; // what `fetch` or the sink is given
    size_t found_capacity;
    size_t most_found; // matches that one scan may hold, unless it has a single query
    size_t chunk;      // how many queries `within` searches at once
} search;

// Int8 passes a few times k more rows to be measured, which only a long enough scan repays. The
// matrix unit takes 64 columns at once, so narrow rows are no faster there than in bfloat16.
bool gk_int8_pays(gk_isa isa, size_t rows, size_t width, size_t k) {
    enum { ROWS_PER_NEIGHBOUR = 400, LEAST_WIDTH = 16, LEAST_AMX_WIDTH = 128 };
    return gk_int8_screen(isa) && rows / ROWS_PER_NEIGHBOUR >= gk_most(k, 4) &&
           width >= (isa == GK_ISA_AMX ? LEAST_AMX_WIDTH : LEAST_WIDTH) &&
           width <= GK_WIDEST_INT8_SCREEN;
}

static void *open_search(const gk_knn_problem *problem, gk_isa isa) {
    search *state = gk_alloc(1, sizeof *state);
    *state = (search){.scanner = {.ops = gk_cpu_ops_for(isa),
                                  .screen = gk_fastest_screen(isa, problem->reference.width),
                                  .reference = problem->reference,
                                  .measure = problem->measure},
                      .k = problem->k,
                      .most_found = gk_knn_most_found(problem),
                      .chunk = problem->most_queries};
    state->sampler = state->scanner;
    const gk_rows *rows = &problem->reference;
    if (problem->forces_int8 ? gk_int8_screen(isa) != NULL
                             : gk_int8_pays(isa, rows->count, rows->width, problem->k)) {
        state->scanner.finer = state->scanner.screen;
        state->scanner.screen = gk_int8_screen(isa);
    }
    return state;
}

static void close_search(void *context) {
    search *state = context;
    gk_scanner_free(&state->scanner);
    gk_scanner_free(&state->sampler);
    gk_row_subset_free(&state->sample);
    free(state->found);
    free(state);
}

static void load(void *context, const gk_rows *queries) {
    ((search *)context)->queries = *queries;
}

static void merge_parts(gk_matches *parts, size_t part_count, size_t k, gk_neighbour *nearest) {
    gk_top_k *all = &parts->list;
    if (part_count > 1 && k > GK_MOST_KEPT_SORTED) {
        all->items = gk_resize(all->items, gk_top_k_room(k), sizeof *all->items);
    }
    for (const gk_matches *part = parts + 1; part < parts + part_count; part++) {
        for (size_t at = 0; at < part->list.count; at++) {
            if (gk_is_nearer(part->list.items[at], all->bound)) {
                gk_top_k_add(all, part->list.items[at]);
            }
        }
    }
    if (all->count < k) {
        *nearest = GK_NO_NEIGHBOUR;
        return;
    }
    gk_top_k_finish(all);
    memcpy(nearest, all->items, k * sizeof *nearest);
}

typedef struct {
    gk_scan_result scanned;
    size_t k;
    gk_neighbour *found;
} merging;

static void merge_queries(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const merging *job = context;
    size_t parts = job->scanned.parts;
    for (size_t query = begin; query < end; query++) {
        merge_parts(job->scanned.matches + query * parts, parts, job->k,
                    job->found + query * job->k);
    }
}

static void make_room(search *state, size_t count) {
    state->found = gk_grow(state->found, &state->found_capacity, count, sizeof *state->found);
}

// Gives each query's k nearest. If fewer are within its limit, the first is GK_NO_NEIGHBOUR.
static void scan_for_nearest(gk_scanner *scanner, const gk_rows *queries, size_t k,
                             const double *limits, gk_neighbour *found) {
    enum { MERGED_PER_TASK = 4096 };
    gk_scan_goal goal = {k, INFINITY, SIZE_MAX, .limits = limits};
    merging job = {gk_scan(scanner, queries, goal), k, found};
    gk_parallel_ranges(queries->count, MERGED_PER_TASK / k + 1, merge_queries, &job);
    gk_scan_result_free(&job.scanned);
}

// A row enters a list of k about k ln(n / k) times. With a limit from a sample it enters little
// more than k times (Floyd and Rivest, 1975). The limit is 4 standard deviations beyond where the
// k-th row should lie in the sample, so few queries have to be searched again without one.
static double *guess_limits(search *state) {
    const gk_rows *rows = &state->scanner.reference;
    size_t stride = gk_most(state->k / 400, 8);
    size_t count = rows->count / stride;
    double expected = (double)state->k / (double)stride;
    size_t rank = (size_t)(expected + 4 * sqrt(expected) + 3);
    bool pays = state->k >= 16 * stride && 2 * rank <= count && count <= 500 * state->k &&
                state->queries.count >= 16;
    if (!pays) {
        return NULL;
    }
    if (!state->sample.rows.values) {
        size_t *chosen = gk_alloc(count, sizeof *chosen);
        for (size_t at = 0; at < count; at++) {
            chosen[at] = gk_knn_sampled_row(at, stride);
        }
        state->sample = gk_row_subset_gather(rows, chosen, count);
        state->sampler.reference = state->sample.rows;
        free(chosen);
    }
    scan_for_nearest(&state->sampler, &state->queries, rank, NULL, state->found);
    double *limits = gk_alloc(state->queries.count, sizeof *limits);
    for (size_t query = 0; query < state->queries.count; query++) {
        limits[query] = state->found[(query + 1) * rank - 1].distance;
    }
    return limits;
}

static void nearest(void *context) {
    search *state = context;
    size_t k = state->k;
    make_room(state, state->queries.count * k);
    double *limits = guess_limits(state);
    scan_for_nearest(&state->scanner, &state->queries, k, limits, state->found);
    for (size_t query = 0; limits && query < state->queries.count; query++) {
        if (state->found[query * k].distance == INFINITY) {
            gk_rows again = gk_rows_slice(&state->queries, query, 1);
            scan_for_nearest(&state->scanner, &again, k, NULL, state->found + query * k);
        }
    }
    free(limits);
}

static void lend(void *context, gk_neighbour **neighbours) {
    *neighbours = ((search *)context)->found;
}

static void fetch(void *context, gk_neighbour *neighbours) {
    const search *state = context;
    memcpy(neighbours, state->found, state->queries.count * state->k * sizeof *neighbours);
}

// Lays the scan's matches end to end, and returns their number.
static size_t concatenate(search *state, size_t *ends) {
    const gk_scan_result *scanned = &state->scanned;
    size_t count = 0;
    for (size_t at = 0; at < scanned->queries * scanned->parts; at++) {
        const gk_top_k *matches = &scanned->matches[at].list;
        make_room(state, count + matches->count + 1);
        if (matches->count > 0) {
            memcpy(state->found + count, matches->items, matches->count * sizeof *matches->items);
        }
        count += matches->count;
        ends[at / scanned->parts] = count;
    }
    return count;
}

// The number of matches is not known beforehand, so queries go in chunks. A chunk with more matches
// than may be held is abandoned early, and repeated with fewer queries.
static void within(void *context, double limit, gk_neighbour_sink *sink, void *sink_context) {
    search *state = context;
    size_t *ends = gk_alloc(state->queries.count, sizeof *ends);
    for (size_t first = 0; first < state->queries.count;) {
        size_t left = state->queries.count - first;
        size_t count = left < state->chunk ? left : state->chunk;
        gk_rows chunk = gk_rows_slice(&state->queries, first, count);
        gk_scan_goal goal = {.limit = limit,
                             .most_found = count > 1 ? state->most_found : SIZE_MAX};
        state->scanned = gk_scan(&state->scanner, &chunk, goal);
        if (state->scanned.gave_up) {
            state->chunk = (count + 3) / 4;
        } else {
            if (concatenate(state, ends) < state->most_found / 8 && count == state->chunk) {
                state->chunk *= 2;
            }
            sink(sink_context, first, count, ends, state->found);
            first += count;
        }
        gk_scan_result_free(&state->scanned);
    }
    free(ends);
}

static void run_join(search *state, gk_scan_goal goal) {
    goal.limit = goal.join->limit;
    goal.most_found = SIZE_MAX;
    state->scanned = gk_scan(&state->scanner, &state->queries, goal);
    gk_scan_result_free(&state->scanned);
}

static void join_nearest(void *context, const gk_self_join *join, const gk_shared_lists *lists) {
    run_join(context, (gk_scan_goal){.k = lists->k, .join = join, .lists = lists});
}

static void join_linked(void *context, const gk_self_join *join, const gk_forest *forest) {
    run_join(context, (gk_scan_goal){.join = join, .forest = forest});
}

static double exact_pairs(void *context) {
    const search *state = context;
    return state->scanner.exact_pairs + state->sampler.exact_pairs;
}

#define OPEN(isa)                                                                                  \
    static void *open_##isa(const gk_knn_problem *problem) {                                       \
        return open_search(problem, isa);                                                          \
    }
GK_EACH_ISA(OPEN)

#define KERNEL(isa)                                                                                \
    {.open = open_##isa,                                                                           \
     .close = close_search,                                                                        \
     .load = load,                                                                                 \
     .nearest = nearest,                                                                           \
     .fetch = fetch,                                                                               \
     .lend = lend,                                                                                 \
     .within = within,                                                                             \
     .exact_pairs = exact_pairs,                                                                   \
     .join_nearest = join_nearest,                                                                 \
     .join_linked = join_linked},

const gk_knn_kernel gk_knn_cpu_kernels[GK_ISA_COUNT] = {GK_EACH_ISA(KERNEL)};
