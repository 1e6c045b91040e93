#include "algo/knn/search.h"

#include "algo/knn/search_blocks.h"
#include "common/clock.h"
#include "common/error.h"
#include "common/memory.h"
#include "common/sizes.h"
#include "device/costs.h"
#include "rows/row_access.h"
#include "rows/spread.h"
#include "runtime/budget.h"
#include "runtime/parallel.h"
#include "runtime/region.h"

#include <stdlib.h>

struct gk_search {
    gk_search_reference reference;
    gk_search_options options;
    gk_search_forecast *forecast;
    gk_device *device;
    size_t batch_limit;

    size_t *row_order;     // nonzero rows, then zero rows; NULL if no row is zero
    gk_row_subset nonzero; // a copy of this rank's nonzero rows
    gk_spread *nonzero_spread;
    bool all_zero;

    gk_knn_problem problem;
    const gk_back_end *back_end;
    gk_knn_engine engine;      // with no state until the first batch
    double exact_pairs_before; // by a kernel that has been closed

    gk_query_kind *kinds; // these have room for a batch
    size_t *chosen;
    size_t *ends;
    gk_neighbour *fetched;
    size_t fetched_capacity;
    gk_answerer answerer;

    gk_search_totals totals;
    double mark;
};

static double queries_in_files(const gk_search_forecast *forecast, size_t width) {
    const double usual_bytes_per_value = 6;
    return forecast->query_bytes / (usual_bytes_per_value * (double)width);
}

gk_job_cost gk_search_cost(const void *forecast, size_t rows, size_t width) {
    const double seconds_per_direct_term = 1.5e-10;
    const double seconds_per_copied_value = 4e-9;
    const gk_search_forecast *known = forecast;
    double queries = (double)rows;
    if (!known->options->self) {
        queries = known->queries ? (double)known->queries : queries_in_files(known, width);
    }
    double values = (double)rows * (double)(width + 4);
    double seconds = (queries + 2) * values * seconds_per_direct_term;
    if (known->options->metric != GK_CITY_BLOCK) {
        seconds = fmin(seconds, queries * (double)rows * gk_screened_pair_seconds(width) +
                                    values * seconds_per_copied_value);
    }
    double terms = queries * (double)rows * (double)width;
    bool is_screened = known->options->metric != GK_CITY_BLOCK;
    return (gk_job_cost){.cpu_seconds = known->seconds_spent + seconds / gk_thread_speed_up(),
                         .float16 = is_screened ? 2 * terms : 0,
                         .float64 = is_screened ? 4 * values : 4 * terms,
                         .memory = values * sizeof(float)};
}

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
    if (search->device->gpu) {
        gk_gpu_withdraw(search->device->gpu);
    }
    search->nonzero = gk_row_subset_gather(&space->rows, search->row_order, nonzero);
    search->problem.reference = search->nonzero.rows;
    if (space->rows.spread) { // rank 0 answers for them all
        search->problem.reference.spread = search->nonzero_spread = gk_spread_of(nonzero);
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
    size_t rows = gk_total_rows(&search->problem.reference);
    return options->k < rows ? options->k + options->self : rows;
}

static gk_gpu *choose_gpu(const gk_search *search) {
    const gk_rows *rows = &search->problem.reference;
    return gk_device_choose(search->device, rows->count, rows->width);
}

static void charge(gk_search *search, double *seconds) {
    *seconds += gk_lap(&search->mark);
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
    return bytes_per_query(k, width) + gk_threads_in_ample_memory() * each_thread;
}

static void fit_batches_to_memory(gk_search *search) {
    enum { PARTS_OF_BUDGET = 4, COPIES_OF_A_MATCH = 8 };
    gk_knn_problem *problem = &search->problem;
    size_t width = problem->reference.width;
    size_t queries = gk_knn_batch_limit(problem->k, width);
    size_t each = bytes_per_query(problem->k, width);
    queries = gk_budget_share(queries * each, PARTS_OF_BUDGET) / each;
    if (search->device->card.memory > 0) {
        size_t on_card = 3 * width * sizeof(double) + (problem->k + 4) * sizeof(gk_neighbour);
        queries = gk_least(queries, search->device->card.memory / 2 / PARTS_OF_BUDGET / on_card);
    }
    each = COPIES_OF_A_MATCH * sizeof(gk_neighbour);
    size_t found = gk_budget_share(GK_MOST_FOUND * each, PARTS_OF_BUDGET) / each;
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
        .forecast = forecast,
        .device = device,
        .problem = {.reference = *rows, .measure = gk_measure_of(options->metric)},
        .answerer = {.options = *options,
                     .limit = gk_kernel_limit(options),
                     .rows = gk_total_rows(rows)},
        .mark = gk_seconds(),
    };
    check_magnitudes(search);
    if (reference->space->norms.is_zero) {
        set_zero_rows_aside(search);
        charge(search, &search->totals.seconds.compute);
    }
    search->problem.k = kernel_k(search);
    search->answerer.found_in_order = search->problem.k > 0;
    fit_batches_to_memory(search);
    search->kinds = gk_alloc(search->batch_limit, sizeof *search->kinds);
    search->chosen = gk_alloc(search->batch_limit, sizeof *search->chosen);
    search->ends = gk_alloc(search->batch_limit, sizeof *search->ends);
    search->answerer.found = gk_alloc(search->batch_limit, sizeof(gk_neighbour_list));

    // Under --device gpu, a missing card is reported now rather than when a query arrives.
    search->problem.gpu = device->kind == GK_DEVICE_GPU ? choose_gpu(search) : NULL;
    search->back_end = gk_back_end_for_knn(&search->problem, device->forced);
    charge(search, &search->totals.seconds.upload);
    return search;
}

void gk_search_close(gk_search *search) {
    if (search->engine.state) {
        search->engine.kernel->close(search->engine.state);
    }
    gk_spread_free(search->nonzero_spread);
    gk_answer_buffer_free(&search->answerer.buffer);
    gk_row_subset_free(&search->nonzero);
    free(search->answerer.found);
    gk_free_big(search->row_order);
    free(search->kinds);
    free(search->chosen);
    free(search->ends);
    free(search->fetched);
    free(search);
}

size_t gk_search_batch_limit(const gk_search *search) {
    return search->batch_limit;
}

static void update_forecast(gk_search *search, const gk_search_batch *batch) {
    gk_search_forecast *forecast = search->forecast;
    bool is_whole = batch->is_last && search->totals.queries == 0;
    bool files_say_more =
        !batch->is_last && search->totals.queries == 0 && forecast->query_bytes > 0;
    forecast->queries = files_say_more ? 0 : batch->queries.count;
    // The files' size predicts the work that is left. Only once the queries are twice as many as it
    // predicted does the time spent so far become the better guide.
    double predicted = queries_in_files(forecast, search->problem.reference.width);
    if (batch->is_last || (double)search->totals.queries < 2 * predicted) {
        forecast->seconds_spent = 0;
    }
    if (!search->engine.state) {
        search->problem.most_queries = is_whole ? batch->queries.count : search->batch_limit;
    }
}

// The CPU reads all of the screen's copy for every few queries, which would thrash if the copy were
// paged. So a reference whose copy would not fit in memory is searched in blocks.
static gk_block_limits block_limits(const gk_search *search) {
    enum { PARTS_OF_BUDGET = 4, FEWEST_ROWS = 256 };
    const gk_rows *rows = &search->problem.reference;
    gk_block_limits limits = gk_device_block_limits(search->device, search->problem.gpu);
    size_t copied = (rows->width + 8) * sizeof(float);
    if (!limits.gpu && !gk_region_would_fit(rows->count * copied)) {
        size_t each = copied + rows->width * gk_value_size(rows->type);
        limits.host_rows = gk_most(gk_memory_budget() / PARTS_OF_BUDGET / each, FEWEST_ROWS);
    }
    return limits;
}

static bool open_engine(void *context, gk_gpu *gpu, size_t *needed) {
    gk_search *search = context;
    search->problem.gpu = gpu;
    search->back_end = gk_back_end_for_knn(&search->problem, search->device->forced);
    return gk_knn_engine_open(&search->engine, &search->problem, search->back_end->knn,
                              block_limits(search), needed);
}

// Opens the back end, or moves the search to the GPU. A stream of unknown length starts on the CPU,
// and moves once it has cost as much as starting a GPU does. This is the ski-rental rule (Karlin
// and others, 1988), which never costs more than twice the better choice.
static void open_back_end(gk_search *search) {
    gk_knn_problem *problem = &search->problem;
    gk_knn_engine *engine = &search->engine;
    bool is_settled = problem->gpu || search->options.self || problem->reference.spread;
    if (engine->state && is_settled) {
        return;
    }
    problem->gpu = choose_gpu(search);
    if (engine->state && problem->gpu) {
        search->exact_pairs_before += engine->kernel->exact_pairs(engine->state);
        engine->kernel->close(engine->state);
        engine->state = NULL;
    }
    if (!engine->state) {
        gk_device_place(search->device, problem->gpu, open_engine, search);
    }
}

// Lists in `chosen` the queries that the kernel is to search, and returns their number.
static size_t classify_queries(gk_search *search, size_t count, const bool *is_zero) {
    const bool *left_out = search->reference.left_out;
    for (size_t query = 0; query < count; query++) {
        bool is_zero_vector = search->all_zero || (is_zero && is_zero[query]);
        search->kinds[query] = left_out && left_out[search->totals.queries + query]
                                   ? GK_QUERY_LEFT_OUT
                               : is_zero_vector ? GK_QUERY_ZERO_VECTOR
                                                : GK_QUERY_SEARCHED;
    }
    if (search->problem.reference.spread) {
        gk_ranks_broadcast(search->kinds, count * sizeof *search->kinds, 0);
    }
    size_t chosen = 0;
    for (size_t query = 0; query < count; query++) {
        search->chosen[chosen] = query;
        chosen += search->kinds[query] == GK_QUERY_SEARCHED;
    }
    return chosen;
}

// The reference's next rows as queries. The caller frees the subset, and *is_zero.
static gk_row_subset own_queries(gk_search *search, size_t count, bool **is_zero) {
    const gk_feature_space *space = search->reference.space;
    size_t first = search->totals.queries;
    if (space->norms.is_zero) {
        for (size_t query = 0; query < count; query++) {
            search->chosen[query] = first + query;
        }
        *is_zero = gk_alloc_big(count, sizeof **is_zero);
        gk_collect(&space->rows, space->norms.is_zero, sizeof **is_zero, search->chosen, count,
                   *is_zero);
    }
    return space->rows.spread ? gk_row_subset_collect(&space->rows, NULL, first, count)
                              : (gk_row_subset){.rows = gk_rows_slice(&space->rows, first, count)};
}

static void charge_compute(gk_search *search) {
    const double gpu_seconds_per_batch = 2e-4;
    double seconds = gk_lap(&search->mark);
    search->totals.seconds.compute += seconds;
    if (!search->problem.gpu) {
        search->forecast->seconds_spent += seconds;
    }
    search->forecast->seconds_spent =
        fmax(search->forecast->seconds_spent - gpu_seconds_per_batch, 0);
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
    gk_answer_found(&search->answerer, first, queries, ends, found);
    double seconds = gk_seconds() - start;
    search->totals.seconds.write += seconds - search->answerer.sink_seconds;
    search->mark += seconds;
}

static void run_kernel(gk_search *search, const gk_rows *queries) {
    const gk_knn_kernel *kernel = search->engine.kernel;
    size_t k = search->problem.k;
    kernel->load(search->engine.state, queries);
    charge(search, &search->totals.seconds.upload);
    search->totals.pairs += (double)queries->count * (double)search->problem.reference.count;
    if (k == 0) {
        kernel->within(search->engine.state, search->answerer.limit, answer, search);
        charge_compute(search);
        return;
    }
    kernel->nearest(search->engine.state);
    charge_compute(search);
    search->fetched = gk_grow(search->fetched, &search->fetched_capacity, queries->count * k,
                              sizeof *search->fetched);
    kernel->fetch(search->engine.state, search->fetched);
    for (size_t query = 0; query < queries->count; query++) {
        search->ends[query] = (query + 1) * k;
    }
    charge(search, &search->totals.seconds.write);
    answer(search, 0, queries->count, search->ends, search->fetched);
}

void gk_search_run(gk_search *search, const gk_search_batch *batch, gk_answer_sink *sink,
                   void *context) {
    const gk_feature_space *space = search->reference.space;
    size_t first = search->totals.queries;
    size_t count = batch->queries.count;
    search->mark = gk_seconds();

    gk_rows queries = gk_feature_space_apply(space, &batch->queries);
    gk_row_norms norms = {0};
    gk_row_subset own = {0};
    if (search->options.self) {
        own = own_queries(search, count, &norms.is_zero);
        queries = own.rows;
    } else if (search->options.metric == GK_COSINE) {
        norms = gk_row_norms_of(&queries);
        queries.norms = norms.norms;
    }
    size_t chosen = classify_queries(search, count, norms.is_zero);
    gk_row_subset subset = {.rows = queries};
    if (chosen > 0 && chosen < count) {
        subset = gk_row_subset_gather(&queries, search->chosen, chosen);
    }

    gk_answerer *answerer = &search->answerer;
    answerer->kinds = search->kinds;
    answerer->queries = count;
    answerer->first_row = first;
    answerer->next_query = 0;
    answerer->sink = sink;
    answerer->sink_context = context;
    update_forecast(search, batch);
    search->totals.queries += count;
    charge(search, &search->totals.seconds.compute);
    if (chosen > 0) {
        open_back_end(search);
        run_kernel(search, &subset.rows);
    } else {
        answer(search, 0, 0, NULL, NULL);
    }
    gk_row_subset_free(&subset);
    gk_row_subset_free(&own);
    gk_row_norms_free(&norms);
}

gk_search_totals gk_search_totals_of(const gk_search *search) {
    gk_search_totals totals = search->totals;
    totals.kernel = search->back_end->name;
    totals.gpu = search->problem.gpu;
    totals.streamed_rows = search->engine.streamed_rows;
    totals.gpu_peak_bytes = totals.gpu ? gk_gpu_peak_bytes(totals.gpu) : 0;
    totals.exact_pairs =
        search->exact_pairs_before +
        (search->engine.state ? search->engine.kernel->exact_pairs(search->engine.state) : 0);
    return totals;
}
