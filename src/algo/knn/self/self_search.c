#include "algo/knn/self/self_search.h"

#include "algo/knn/self/stages.h"
#include "common/sizes.h"
#include "io/progress.h"
#include "kernels/cpu/simd/ops.h"
#include "rows/row_access.h"
#include "rows/spread.h"
#include "runtime/parallel.h"

#include <stdlib.h>
#include <string.h>

typedef enum { UNDECIDED, IN_STAGES, JOINING_NEAREST, JOINING_LINKED } method;

struct gk_self_search {
    gk_searcher *searcher;
    const gk_forest *groups;
    const size_t *table_rows;
    bool skips_rows;
    method method;
    size_t band;

    gk_stages stages;
    gk_shared_lists lists; // every rank has all the rows' lists, with what it has found
    gk_forest forest;      // likewise
};

gk_self_search *gk_self_search_open(gk_searcher *searcher, const gk_forest *groups,
                                    const size_t *table_rows, bool skips_rows) {
    gk_self_search *search = gk_alloc(1, sizeof *search);
    *search = (gk_self_search){
        .searcher = searcher, .groups = groups, .table_rows = table_rows, .skips_rows = skips_rows};
    return search;
}

void gk_self_search_close(gk_self_search *search) {
    if (search) {
        gk_stages_free(&search->stages);
        gk_shared_lists_free(&search->lists);
        free(search->forest.parents);
        free(search);
    }
}

static const gk_rows *table_of(const gk_self_search *search) {
    return &search->searcher->problem.reference;
}

// A view of the rows if they lie together here, and otherwise a copy.
static gk_row_subset queries_of(const gk_self_search *search, const size_t *rows, size_t count) {
    const gk_rows *table = table_of(search);
    if (gk_searcher_loads_by_number(search->searcher)) {
        return (gk_row_subset){.rows = gk_rows_slice(table, 0, count)}; // only their count matters
    }
    if (!table->spread && rows[count - 1] - rows[0] == count - 1) {
        return (gk_row_subset){.rows = gk_rows_slice(table, rows[0], count)};
    }
    return gk_row_subset_collect(table, rows, 0, count);
}

static void join(gk_self_search *search, const size_t *rows, size_t count, bool is_last) {
    gk_row_subset queries = queries_of(search, rows, count);
    gk_searcher_join(search->searcher, &queries.rows,
                     (gk_self_join){.query_rows = rows, .band = search->band, .is_last = is_last},
                     search->method == JOINING_NEAREST ? &search->lists : NULL, &search->forest);
    gk_row_subset_free(&queries);
}

// With several bands, no row's list is complete until every row has been a query.
static void join_all(gk_self_search *search) {
    size_t total = gk_total_rows(table_of(search));
    size_t step = search->searcher->step;
    size_t *rows = gk_alloc(step, sizeof *rows);
    for (size_t first = 0; first < total; first += step) {
        size_t count = gk_least(step, total - first);
        for (size_t at = 0; at < count; at++) {
            rows[at] = first + at;
        }
        gk_progress(GK_PHASE_SEARCHING, first, total);
        // A row's own rank has seen the most of its partners so far, and lends the others its
        // bound.
        gk_reduce_across(table_of(search)->spread, search->lists.thresholds + first, count,
                         GK_LEAST_NUMBER);
        join(search, rows, count, first + count == total);
    }
    free(rows);
}

static void offer_range(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const gk_self_search *search = context;
    const gk_rows *table = table_of(search);
    size_t k = search->lists.k;
    size_t step = gk_rows_per_task(8 * table->width);
    double *scratch = gk_alloc_aligned(step + k, table->width * sizeof *scratch);
    double *distances = gk_alloc(k, sizeof *distances);
    for (size_t first = begin; first < end; first += step) {
        size_t count = gk_least(step + k, table->count - first);
        const double *values = gk_rows_view(table, first, count, scratch);
        for (size_t at = 0; at < gk_least(step, end - first); at++, values += table->width) {
            size_t row = gk_first_row(table) + first + at;
            size_t later = gk_least(k, count - 1 - at);
            gk_cpu_ops_for(gk_isa_best())
                ->distances(search->searcher->problem.measure, values + table->width, later, values,
                            table->width, distances);
            for (size_t gap = 1; gap <= later; gap++) {
                gk_shared_offer(&search->lists, row, (gk_neighbour){distances[gap - 1], row + gap});
                gk_shared_offer(&search->lists, row + gap, (gk_neighbour){distances[gap - 1], row});
            }
        }
    }
    free(distances);
    free(scratch);
}

// In a time series or a sorted table, each query is nearer to the later rows than the last was, and
// would enter all their lists. Starting the lists with the adjacent rows keeps it out.
static void offer_adjacent_rows(gk_self_search *search) {
    const gk_rows *table = table_of(search);
    gk_parallel_ranges(table->count, gk_rows_per_task(table->width), offer_range, search);
}

// Ranks may be on different devices, and must all take the same way.
static void choose_method(gk_self_search *search) {
    enum { BANDS_PER_RANK = 4 };
    gk_searcher *searcher = search->searcher;
    const gk_search_options *options = searcher->forecast->options;
    const gk_spread *spread = table_of(search)->spread;
    size_t total = gk_total_rows(table_of(search));
    gk_search_shape shape = gk_searcher_shape(searcher);
    bool finds_nearest = gk_searcher_finds_nearest(searcher);
    size_t k = gk_least(options->k, total);

    bool may_join = finds_nearest ? gk_region_would_fit(2 * total * (k + 1) * sizeof(gk_neighbour))
                                  : options->wanted == GK_CONNECTIONS;
    bool joins = may_join && gk_searcher_prepare_join(searcher, finds_nearest ? k : 0);
    shape.rows = total;
    size_t stages = options->shortcuts.stages ? options->shortcuts.stages
                    : gk_searcher_uses_tree(searcher)
                        ? 1
                        : gk_stage_count(shape, gk_searcher_stays_open(searcher));
    // A whole list needs every earlier row to have been a query.
    if (finds_nearest || (options->wanted == GK_ALL_NEIGHBOURS && search->skips_rows)) {
        stages = 1;
    }
    double agreed[] = {joins, (double)stages};
    gk_reduce_across(spread, agreed, 2, GK_LEAST_NUMBER);

    search->band = spread ? gk_ceil_div(total, BANDS_PER_RANK * gk_rank_count()) : SIZE_MAX;
    if (agreed[0] == 0) {
        search->method = IN_STAGES;
        search->stages =
            gk_stages_open(total, (size_t)agreed[1], options->wanted == GK_ALL_NEIGHBOURS,
                           searcher->problem.most_found);
    } else if (finds_nearest) {
        search->method = JOINING_NEAREST;
        search->lists = gk_shared_lists_open(total, k, searcher->limit);
        if (!searcher->problem.gpu) {
            offer_adjacent_rows(search);
        }
        if (spread) {
            join_all(search);
        }
    } else {
        search->method = JOINING_LINKED;
        search->forest.parents = gk_alloc(total, sizeof(uint32_t));
        for (size_t row = 0; row < total; row++) {
            search->forest.parents[row] = (uint32_t)row;
        }
    }
}

typedef struct {
    const gk_shared_lists *lists;
    const size_t *rows;
    const gk_neighbour *others; // k for each of those rows
} merging;

static void merge_range(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const merging *job = context;
    for (size_t at = begin * job->lists->k; at < end * job->lists->k; at++) {
        if (job->others[at].distance < INFINITY) {
            gk_shared_offer(job->lists, job->rows[at / job->lists->k], job->others[at]);
        }
    }
}

static void copy_lists(const gk_shared_lists *lists, const size_t *rows, size_t count,
                       gk_neighbour *items) {
    for (size_t at = 0; at < count; at++) {
        memcpy(items + at * lists->k, lists->items + rows[at] * lists->k, lists->k * sizeof *items);
    }
}

// Rank 0 adds what the other ranks have found to its own lists, and hands those over.
static void deliver_lists(const gk_self_search *search, const size_t *rows, size_t count,
                          gk_neighbour_sink *sink, void *context) {
    const gk_shared_lists *lists = &search->lists;
    size_t bytes = count * lists->k * sizeof(gk_neighbour);
    gk_neighbour *items = gk_alloc(bytes, 1);
    if (gk_rank() > 0) {
        copy_lists(lists, rows, count, items);
        gk_rank_send(0, items, bytes);
        free(items);
        return;
    }
    for (size_t rank = 1; table_of(search)->spread && rank < gk_rank_count(); rank++) {
        gk_rank_receive(rank, items, bytes);
        gk_parallel_ranges(count, gk_rows_per_task(64 * lists->k), merge_range,
                           &(merging){lists, rows, items});
    }
    size_t *ends = gk_alloc(count, sizeof *ends);
    for (size_t at = 0, end = 0; at < count; at++) {
        const gk_neighbour *list = lists->items + rows[at] * lists->k;
        for (size_t rank = 0; rank < lists->k && list[rank].distance < INFINITY; rank++) {
            items[end++] = list[rank];
        }
        ends[at] = end;
    }
    sink(context, 0, count, ends, items);
    free(ends);
    free(items);
}

// Rank 0 adds every rank's links to the caller's forest.
static void deliver_links(gk_self_search *search) {
    size_t total = gk_total_rows(table_of(search));
    uint32_t *parents = search->forest.parents;
    if (gk_rank() > 0) {
        gk_rank_send(0, parents, total * sizeof *parents);
        return;
    }
    const size_t *names = search->table_rows;
    for (size_t rank = 0; rank < (table_of(search)->spread ? gk_rank_count() : 1); rank++) {
        if (rank > 0) {
            gk_rank_receive(rank, parents, total * sizeof *parents);
        }
        for (size_t row = 0; row < total; row++) {
            if (parents[row] != row) {
                gk_forest_link(search->groups, (uint32_t)(names ? names[row] : row),
                               (uint32_t)(names ? names[parents[row]] : parents[row]));
            }
        }
    }
}

static void search_in_stages(gk_self_search *search, const size_t *rows, size_t count,
                             gk_neighbour_sink *sink, void *context) {
    gk_stages *stages = &search->stages;
    stages->sink = sink;
    stages->sink_context = context;
    for (size_t first = 0, taken = 0; first < count; first += taken) {
        taken =
            gk_stages_take(stages, table_of(search)->spread, rows + first, count - first, first);
        gk_searcher_start_at(search->searcher, stages->first_searched);
        gk_row_subset queries = queries_of(search, rows + first, taken);
        gk_searcher_run(search->searcher, &queries.rows, rows + first, gk_stages_complete, stages);
        gk_row_subset_free(&queries);
    }
}

void gk_self_search_run(gk_self_search *search, const size_t *rows, size_t count, bool is_last,
                        gk_neighbour_sink *sink, void *context) {
    if (count > 0 && search->method == UNDECIDED) {
        gk_searcher_prepare(search->searcher, table_of(search));
        choose_method(search);
    }
    if (search->method == JOINING_LINKED) {
        if (count > 0) {
            join(search, rows, count, false);
        }
        if (is_last) {
            deliver_links(search);
        }
        size_t *ends = gk_alloc_zeroed(count, sizeof *ends);
        sink(context, 0, count, ends, NULL);
        free(ends);
    } else if (count == 0) {
        sink(context, 0, 0, NULL, NULL);
    } else if (search->method == JOINING_NEAREST) {
        if (!table_of(search)->spread) {
            join(search, rows, count, false);
        }
        deliver_lists(search, rows, count, sink, context);
    } else {
        search_in_stages(search, rows, count, sink, context);
    }
}
