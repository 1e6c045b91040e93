#include "algo/knn/search.h"

#include "algo/knn/engine/searcher.h"
#include "algo/knn/self/duplicates.h"
#include "algo/knn/self/self_search.h"
#include "common/error.h"
#include "common/memory.h"
#include "common/sizes.h"
#include "rows/row_access.h"
#include "rows/spread.h"
#include "runtime/budget.h"
#include "runtime/parallel.h"
#include "runtime/region.h"

#include <stdlib.h>

struct gk_search {
    gk_search_reference reference;
    gk_search_options options;
    size_t batch_limit;

    size_t *row_order;     // nonzero rows, then zero rows; NULL if no row is zero
    gk_row_subset nonzero; // a copy of this rank's nonzero rows
    gk_spread *nonzero_spread;
    bool all_zero;

    gk_searcher searcher;
    gk_self_search *self;     // NULL unless the queries are the reference
    size_t nonzero_queries;   // under `self`, so far
    gk_duplicates duplicates; // only under GK_NEAREST_KEPT

    gk_query_kind *kinds; // these have room for a batch
    size_t *chosen;
    gk_answerer answerer;

    size_t queries;
    double pairs;
};

// The largest magnitude for which no distance overflows. Under the cosine metric it is enough that
// a row's length is finite.
static double largest_value(gk_metric metric, size_t width) {
    double per_column = 0x1p1020 / (double)width;
    return metric == GK_COSINE || metric == GK_CITY_BLOCK ? per_column : sqrt(per_column);
}

static void check_magnitudes(const gk_search *search) {
    const gk_feature_space *space = search->reference.space;
    for (size_t column = 0; column < space->rows.width; column++) {
        double magnitude = gk_column_magnitude(&space->columns[column]);
        if (magnitude > largest_value(search->options.metric, space->rows.width)) {
            gk_fail(GK_EXIT_DATA,
                    "column %s: with values as large as %g, distances overflow float64; try "
                    "--scale standard",
                    gk_quote(search->reference.names[column]).text, magnitude);
        }
    }
}

bool gk_search_admits(const gk_search *search, const gk_rows *queries, size_t *row,
                      size_t *column) {
    if (search->options.metric == GK_HAVERSINE) {
        return gk_are_places(queries, search->options.longitude_first, row, column);
    }
    gk_rows rows = gk_feature_space_apply(search->reference.space, queries);
    if (gk_fits_float32(rows.type) && !rows.shift) {
        return true;
    }
    double largest = largest_value(search->options.metric, rows.width);
    double *scratch = gk_alloc(rows.width, sizeof *scratch);
    bool admitted = true;
    for (size_t query = 0; admitted && query < rows.count; query++) {
        const double *values = gk_rows_view(&rows, query, 1, scratch);
        size_t at = 0;
        while (at < rows.width && fabs(values[at]) <= largest) {
            at++;
        }
        admitted = at == rows.width;
        *row = query;
        *column = at;
    }
    free(scratch);
    return admitted;
}

// Returns the rows' numbers with the zero vectors last, and gives the count of the others.
static size_t *nonzero_rows_first(const bool *is_zero, size_t rows, size_t *nonzero) {
    *nonzero = 0;
    for (size_t row = 0; row < rows; row++) {
        *nonzero += !is_zero[row];
    }
    size_t *order = gk_alloc_big(rows, sizeof *order);
    size_t next[2] = {0, *nonzero};
    for (size_t row = 0; row < rows; row++) {
        order[next[is_zero[row]]++] = row;
    }
    return order;
}

// Under the cosine metric the kernel is given only the nonzero rows. It would put a zero vector at
// squared distance 1 from a unit vector, where the metric's definition needs 2.
static void set_zero_rows_aside(gk_search *search) {
    const gk_feature_space *space = search->reference.space;
    size_t rows = space->rows.count;
    size_t nonzero = 0;
    search->row_order = nonzero_rows_first(space->norms.is_zero, rows, &nonzero);
    search->all_zero = !gk_any_across(space->rows.spread, nonzero > 0);
    if (search->all_zero) {
        return;
    }
    if (search->searcher.device->gpu) {
        gk_gpu_withdraw(search->searcher.device->gpu);
    }
    search->nonzero = gk_row_subset_gather(&space->rows, search->row_order, nonzero);
    search->searcher.problem.reference = search->nonzero.rows;
    if (space->rows.spread) { // rank 0 answers for them all
        search->searcher.problem.reference.spread = search->nonzero_spread = gk_spread_of(nonzero);
        bool *is_zero = gk_join_at_first_rank(space->norms.is_zero, rows, sizeof *is_zero, &rows);
        rows = is_zero ? rows : 0;
        gk_free_big(search->row_order);
        search->row_order = nonzero_rows_first(is_zero, rows, &nonzero);
        gk_free_big(is_zero);
    }
    search->answerer.searched = search->row_order;
    search->answerer.zero_rows = search->row_order + nonzero;
    search->answerer.zero_count = rows - nonzero;
}

// The kernel's k, which is 0 when the radius alone decides.
static size_t kernel_k(const gk_search *search) {
    const gk_search_options *options = &search->options;
    size_t candidates = gk_total_rows(&search->reference.space->rows) - options->self;
    if (isfinite(options->radius) && options->k >= candidates) {
        return 0;
    }
    if (options->k > candidates) {
        gk_warn("-k is %zu, but each query has only %zu row%s to choose from", options->k,
                candidates, candidates == 1 ? "" : "s");
    }
    size_t rows = gk_total_rows(&search->searcher.problem.reference);
    return options->k < rows ? options->k + options->self : rows;
}

// For a query's values and its answers, which pass through several buffers on their way out.
static size_t bytes_per_query(size_t k, size_t width) {
    return 4 * width * sizeof(double) + 10 * (k + 4) * sizeof(gk_neighbour);
}

size_t gk_search_memory(const gk_search_options *options, size_t rows, size_t width) {
    const size_t rows_for_each_thread = 64;
    size_t k = options->k < rows ? options->k : isfinite(options->radius) ? 0 : rows;
    size_t each_thread =
        rows_for_each_thread * width * sizeof(double) + 4 * k * sizeof(gk_neighbour);
    size_t own = options->wanted == GK_NEAREST_KEPT  ? gk_duplicates_memory(rows)
                 : options->wanted == GK_CONNECTIONS ? rows * sizeof(uint32_t)
                                                     : 0;
    return own + bytes_per_query(k, width) + gk_threads_in_ample_memory() * each_thread;
}

static void fit_batches_to_memory(gk_search *search) {
    enum { PARTS_OF_BUDGET = 4, COPIES_OF_A_MATCH = 8 };
    gk_knn_problem *problem = &search->searcher.problem;
    size_t width = problem->reference.width;
    size_t queries = gk_knn_batch_limit(problem->k, width);
    if (gk_searcher_may_use_tree(
            &search->searcher)) { // the more queries, the nearer each is to the last
        size_t by_results = GK_MOST_FOUND / gk_most(problem->k, 8);
        queries = gk_most(queries, gk_least(problem->reference.count / 8, by_results));
    }
    size_t each = bytes_per_query(problem->k, width);
    queries = gk_budget_share(queries * each, PARTS_OF_BUDGET) / each;
    if (search->searcher.device->card.memory > 0) {
        size_t on_card = 3 * width * sizeof(double) + (problem->k + 4) * sizeof(gk_neighbour);
        queries =
            gk_least(queries, search->searcher.device->card.memory / 2 / PARTS_OF_BUDGET / on_card);
    }
    each = COPIES_OF_A_MATCH * sizeof(gk_neighbour);
    size_t found = gk_budget_share(GK_MOST_FOUND * each, PARTS_OF_BUDGET) / each;
    found = search->options.shortcuts.most_found ? search->options.shortcuts.most_found : found;
    double least[] = {(double)gk_most(queries, 1), (double)found};
    gk_reduce_across(problem->reference.spread, least, 2, GK_LEAST_NUMBER);
    search->batch_limit = (size_t)least[0];
    problem->most_found = (size_t)least[1];
}

gk_search *gk_search_open(const gk_search_reference *reference, gk_search_forecast *forecast,
                          gk_device *device) {
    const gk_search_options *options = forecast->options;
    const gk_rows *rows = &reference->space->rows;
    gk_search *search = gk_alloc(1, sizeof *search);
    *search = (gk_search){
        .reference = *reference,
        .options = *options,
        .searcher = {.problem = {.reference = *rows, .measure = gk_measure_of(options->metric)},
                     .limit = gk_kernel_limit(options),
                     .columns = reference->space->columns,
                     .forecast = forecast,
                     .device = device,
                     .mark = gk_seconds()},
        .answerer = {.options = *options,
                     .limit = gk_kernel_limit(options),
                     .rows = gk_total_rows(rows)},
    };
    check_magnitudes(search);
    if (reference->space->norms.is_zero) {
        set_zero_rows_aside(search);
        gk_searcher_charge(&search->searcher, &search->searcher.seconds.compute);
    }
    search->searcher.problem.k = kernel_k(search);
    fit_batches_to_memory(search);
    search->kinds = gk_alloc(search->batch_limit, sizeof *search->kinds);
    search->chosen = gk_alloc(search->batch_limit, sizeof *search->chosen);
    search->answerer.found = gk_alloc(search->batch_limit, sizeof(gk_neighbour_list));
    if (options->self) {
        search->self = gk_self_search_open(&search->searcher, reference->groups,
                                           search->answerer.searched, reference->left_out != NULL);
    }
    if (options->wanted == GK_NEAREST_KEPT) {
        search->duplicates = gk_duplicates_open(rows, options);
        search->reference.left_out = search->duplicates.is_duplicate;
    }
    gk_searcher_start(&search->searcher);
    return search;
}

void gk_search_close(gk_search *search) {
    gk_self_search_close(search->self);
    gk_searcher_close(&search->searcher);
    gk_duplicates_free(&search->duplicates);
    gk_spread_free(search->nonzero_spread);
    gk_answer_buffer_free(&search->answerer.buffer);
    gk_row_subset_free(&search->nonzero);
    free(search->answerer.found);
    gk_free_big(search->row_order);
    free(search->kinds);
    free(search->chosen);
    free(search);
}

const gk_search_options *gk_search_options_of(const gk_search *search) {
    return &search->options;
}

size_t gk_search_batch_limit(const gk_search *search) {
    return search->batch_limit;
}

static void update_forecast(gk_search *search, const gk_search_batch *batch) {
    gk_searcher *searcher = &search->searcher;
    gk_search_forecast *forecast = searcher->forecast;
    bool is_whole = batch->is_last && search->queries == 0;
    bool files_say_more = !batch->is_last && search->queries == 0 && forecast->query_bytes > 0;
    forecast->queries = files_say_more ? 0 : batch->queries.count;
    // The files' size predicts the work that is left. Only once the queries are twice as many as it
    // predicted does the time spent so far become the better guide.
    double predicted = gk_queries_in_files(forecast, batch->queries.width);
    if (batch->is_last || (double)search->queries < 2 * predicted) {
        forecast->seconds_spent = 0;
    }
    if (!searcher->engine.state) {
        searcher->problem.most_queries = is_whole ? batch->queries.count : search->batch_limit;
    }
}

// Lists in `chosen` the queries that the kernel is to search, and returns their number.
static size_t classify_queries(gk_search *search, size_t count, const bool *is_zero) {
    const bool *left_out = search->reference.left_out;
    for (size_t query = 0; query < count; query++) {
        bool is_zero_vector = search->all_zero || (is_zero && is_zero[query]);
        search->kinds[query] = left_out && left_out[search->queries + query] ? GK_QUERY_LEFT_OUT
                               : is_zero_vector                              ? GK_QUERY_ZERO_VECTOR
                                                                             : GK_QUERY_SEARCHED;
    }
    if (search->searcher.problem.reference.spread) {
        gk_ranks_broadcast(search->kinds, count * sizeof *search->kinds, 0);
    }
    size_t chosen = 0;
    for (size_t query = 0; query < count; query++) {
        search->chosen[chosen] = query;
        chosen += search->kinds[query] == GK_QUERY_SEARCHED;
    }
    search->pairs += (double)chosen * (double)search->searcher.problem.reference.count;
    return chosen;
}

// A gk_neighbour_sink. Its time counts as writing, except for that spent in the caller's sink.
static void answer(void *context, size_t first, size_t queries, const size_t *ends,
                   gk_neighbour *found) {
    gk_search *search = context;
    if (gk_rank() > 0) {
        return;
    }
    double start = gk_seconds();
    search->answerer.sink_seconds = 0;
    search->answerer.found_in_order = gk_searcher_finds_nearest(&search->searcher);
    gk_answer_found(&search->answerer, first, queries, ends, found);
    double seconds = gk_seconds() - start;
    search->searcher.seconds.write += seconds - search->answerer.sink_seconds;
    search->searcher.mark += seconds;
}

static void search_other_rows(gk_search *search, const gk_rows *stored) {
    gk_rows queries = gk_feature_space_apply(search->reference.space, stored);
    gk_row_subset vectors = {0};
    gk_row_norms norms = {0};
    if (search->options.metric == GK_HAVERSINE) {
        vectors = gk_unit_vectors_of(stored, search->options.longitude_first);
        queries = vectors.rows;
    } else if (search->options.metric == GK_COSINE) {
        norms = gk_row_norms_of(&queries);
        queries.norms = norms.norms;
    }
    size_t chosen = classify_queries(search, queries.count, norms.is_zero);
    gk_row_subset subset = {.rows = queries};
    if (chosen > 0 && chosen < queries.count) {
        subset = gk_row_subset_gather(&queries, search->chosen, chosen);
    }
    gk_searcher_charge(&search->searcher, &search->searcher.seconds.compute);
    if (chosen > 0) {
        gk_searcher_prepare(&search->searcher, &subset.rows);
        gk_searcher_run(&search->searcher, &subset.rows, NULL, answer, search);
    } else {
        answer(search, 0, 0, NULL, NULL);
    }
    gk_row_subset_free(&subset);
    gk_row_subset_free(&vectors);
    gk_row_norms_free(&norms);
}

// The reference's next rows are the queries. The kernel numbers only those that are not zero.
static void search_own_rows(gk_search *search, size_t count) {
    const gk_feature_space *space = search->reference.space;
    bool *is_zero = NULL;
    if (space->norms.is_zero) {
        for (size_t query = 0; query < count; query++) {
            search->chosen[query] = search->queries + query;
        }
        is_zero = gk_alloc_zeroed(count, sizeof *is_zero);
        gk_collect(&space->rows, space->norms.is_zero, sizeof *is_zero, search->chosen, count,
                   is_zero);
    }
    classify_queries(search, count, is_zero);
    size_t chosen = 0;
    for (size_t query = 0; query < count; query++) {
        search->chosen[chosen] = search->nonzero_queries;
        chosen += search->kinds[query] == GK_QUERY_SEARCHED;
        search->nonzero_queries += !is_zero || !is_zero[query];
    }
    free(is_zero);
    gk_searcher_charge(&search->searcher, &search->searcher.seconds.compute);
    bool is_last = search->queries + count == search->answerer.rows;
    gk_self_search_run(search->self, search->chosen, chosen, is_last, answer, search);
}

static void search_queries(gk_search *search, const gk_rows *queries, gk_answer_sink *sink,
                           void *context) {
    gk_answerer *answerer = &search->answerer;
    answerer->kinds = search->kinds;
    answerer->queries = queries->count;
    answerer->first_row = search->queries;
    answerer->next_query = 0;
    answerer->sink = sink;
    answerer->sink_context = context;
    if (search->options.self) {
        search_own_rows(search, queries->count);
    } else {
        search_other_rows(search, queries);
    }
    search->queries += queries->count;
}

void gk_search_run(gk_search *search, const gk_search_batch *batch, gk_answer_sink *sink,
                   void *context) {
    search->searcher.mark = gk_seconds();
    update_forecast(search, batch);
    if (search->options.wanted != GK_NEAREST_KEPT) {
        search_queries(search, &batch->queries, sink, context);
        return;
    }
    gk_duplicates *duplicates = &search->duplicates;
    size_t first = search->queries;
    for (size_t end = first + batch->queries.count; search->queries < end;) {
        gk_rows part = {
            .count = gk_duplicates_next_batch(duplicates, search->queries, end - search->queries)};
        search_queries(search, &part, gk_duplicates_mark, duplicates);
    }
    if (gk_rank() == 0) {
        gk_duplicates_answer(duplicates, first, batch->queries.count, sink, context);
    }
}

const bool *gk_search_duplicates(const gk_search *search) {
    return search->duplicates.is_duplicate;
}

gk_search_totals gk_search_totals_of(const gk_search *search) {
    const gk_searcher *searcher = &search->searcher;
    const gk_gpu *gpu = searcher->problem.gpu;
    return (gk_search_totals){.kernel = searcher->back_end->name,
                              .gpu = gpu,
                              .gpu_peak_bytes = gpu ? gk_gpu_peak_bytes(gpu) : 0,
                              .streamed_rows = searcher->streamed_rows,
                              .queries = search->queries,
                              .pairs = search->pairs,
                              .exact_pairs = gk_searcher_exact_pairs(searcher),
                              .seconds = searcher->seconds};
}
