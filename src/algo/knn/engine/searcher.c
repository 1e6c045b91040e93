#include "algo/knn/engine/searcher.h"

#include "common/sizes.h"
#include "kernels/cpu/knn/kd_tree.h"
#include "rows/row_access.h"
#include "rows/spread.h"
#include "runtime/budget.h"
#include "runtime/parallel.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

static const gk_search_shortcuts *shortcuts_of(const gk_searcher *searcher) {
    return &searcher->forecast->options->shortcuts;
}

// The rows that the engine searches, before any are dropped.
static const gk_rows *searched_rows(const gk_searcher *searcher) {
    return searcher->projected.width > 0 ? &searcher->projected : &searcher->problem.reference;
}

gk_search_shape gk_searcher_shape(const gk_searcher *searcher) {
    const gk_rows *rows = searched_rows(searcher);
    return (gk_search_shape){searcher->forecast, rows->count, rows->width,
                             searcher->problem.gpu ? &searcher->device->rates : NULL};
}

static gk_search_shape shape_on_cpu(const gk_searcher *searcher) {
    const gk_rows *rows = &searcher->problem.reference;
    return (gk_search_shape){searcher->forecast, rows->count, rows->width, NULL};
}

bool gk_searcher_may_use_tree(const gk_searcher *searcher) {
    const gk_device *device = searcher->device;
    const gk_back_end *tree = gk_tree_back_end();
    return device->kind != GK_DEVICE_GPU && (!device->forced || device->forced == tree) &&
           tree->knn->suits(&searcher->problem) != GK_UNABLE;
}

bool gk_searcher_uses_tree(const gk_searcher *searcher) {
    return searcher->back_end == gk_tree_back_end();
}

static gk_gpu *choose_gpu(const gk_searcher *searcher) {
    const gk_rows *rows = &searcher->problem.reference;
    return gk_device_choose(searcher->device, rows->count, rows->width);
}

// A tree that is forced on rows that do not allow one gives way to the CPU's scan.
static const gk_back_end *choose_back_end(const gk_searcher *searcher) {
    const gk_back_end *forced = searcher->device->forced;
    gk_search_shape shape = shape_on_cpu(searcher);
    if (!searcher->problem.gpu && gk_searcher_may_use_tree(searcher) &&
        (forced || gk_tree_seconds(shape) < gk_scan_seconds(shape))) {
        return gk_tree_back_end();
    }
    gk_knn_problem problem = searcher->problem;
    problem.reference = *searched_rows(searcher);
    problem.k = gk_searcher_finds_nearest(searcher) ? problem.k : 0;
    return gk_back_end_for_knn(&problem, forced == gk_tree_back_end() ? NULL : forced);
}

void gk_searcher_start(gk_searcher *searcher) {
    searcher->problem.gpu = searcher->device->kind == GK_DEVICE_GPU ? choose_gpu(searcher) : NULL;
    searcher->back_end = choose_back_end(searcher);
    gk_searcher_charge(searcher, &searcher->seconds.upload);
}

double gk_searcher_exact_pairs(const gk_searcher *searcher) {
    const gk_knn_engine *engine = &searcher->engine;
    return searcher->exact_pairs + (engine->state ? engine->kernel->exact_pairs(engine->state) : 0);
}

static void close_engine(gk_searcher *searcher) {
    searcher->exact_pairs = gk_searcher_exact_pairs(searcher);
    if (searcher->engine.state) {
        searcher->engine.kernel->close(searcher->engine.state);
    }
    searcher->engine.state = NULL;
    gk_free_big(searcher->fetched);
    gk_free_big(searcher->ends);
    gk_free_big(searcher->projected_queries);
    searcher->fetched = NULL;
    searcher->ends = NULL;
    searcher->projected_queries = NULL;
}

static void drop_projection(gk_searcher *searcher) {
    gk_free_big((void *)searcher->projected.values);
    searcher->projected = (gk_rows){0};
    gk_projection_free(&searcher->projection);
}

void gk_searcher_close(gk_searcher *searcher) {
    close_engine(searcher);
    drop_projection(searcher);
    gk_spread_free(searcher->spread);
}

// The CPU reads all of its copy of the rows for every few queries, which would thrash if the copy
// were paged. So a reference whose copy would not fit in memory is searched in blocks.
static gk_block_limits block_limits(const gk_searcher *searcher, const gk_rows *rows) {
    enum { PARTS_OF_BUDGET = 4, FEWEST_ROWS = 256 };
    gk_block_limits limits = gk_device_block_limits(searcher->device, searcher->problem.gpu);
    size_t copied = gk_searcher_uses_tree(searcher) ? gk_kd_tree_row_bytes(rows->width)
                                                    : (rows->width + 8) * sizeof(float);
    if (!limits.gpu && !gk_region_would_fit(rows->count * copied)) {
        size_t each = copied + rows->width * gk_value_size(rows->type);
        limits.host_rows = gk_most(gk_memory_budget() / PARTS_OF_BUDGET / each, FEWEST_ROWS);
    }
    return limits;
}

// With a large k the CPU takes only enough queries to occupy its threads, so that their long lists
// use the same memory again, and are written while the next are found.
static size_t step_for(const gk_searcher *searcher, size_t k) {
    size_t step = searcher->problem.most_queries;
    if (gk_searcher_uses_tree(searcher)) {
        // Many only if that keeps a large tree in the cache. A small job takes several steps too,
        // since touching fresh memory for its answers would cost as much as finding them.
        size_t threads = gk_thread_count();
        size_t occupying = gk_clamp(step / 8, 32 * threads, 512 * threads);
        return gk_least(step, gk_most(searcher->problem.reference.count / 8, occupying));
    }
    if (!searcher->problem.gpu && k > 0) {
        step = gk_least(step, gk_most(((size_t)1 << 18) / k, 48 * gk_thread_count()));
    }
    return gk_least(step, gk_knn_batch_limit(k, searcher->problem.reference.width));
}

// This rank's rows from `first_row` on.
static gk_rows remaining(const gk_searcher *searcher, const gk_rows *rows) {
    size_t first = gk_first_row(rows);
    size_t dropped = gk_least(gk_most(searcher->first_row, first) - first, rows->count);
    gk_rows rest = dropped > 0 ? gk_rows_slice(rows, dropped, rows->count - dropped) : *rows;
    rest.spread = searcher->first_row > 0 ? searcher->spread : rows->spread;
    return rest;
}

static bool open_on(void *context, gk_gpu *gpu, size_t *needed) {
    gk_searcher *searcher = context;
    searcher->problem.gpu = gpu;
    searcher->back_end = choose_back_end(searcher);
    gk_knn_problem problem = searcher->problem;
    problem.reference = remaining(searcher, searched_rows(searcher));
    problem.k = gk_searcher_finds_nearest(searcher) ? problem.k : 0;
    problem.most_queries = searcher->step = step_for(searcher, problem.k);
    problem.columns = searcher->projected.width > 0 ? NULL : searcher->columns;
    problem.forces_int8 = shortcuts_of(searcher)->int8;
    searcher->opened_row = searcher->first_row;
    searcher->refinement.reference = remaining(searcher, &searcher->problem.reference);
    return gk_knn_engine_open(&searcher->engine, &problem, searcher->back_end->knn,
                              block_limits(searcher, &problem.reference),
                              searcher->projected.width > 0 ? &searcher->refinement : NULL, needed);
}

static void open_engine(gk_searcher *searcher) {
    close_engine(searcher);
    gk_device_place(searcher->device, searcher->problem.gpu, open_on, searcher);
    searcher->streamed_rows = gk_most(searcher->streamed_rows, searcher->engine.streamed_rows);
    double step = (double)searcher->step;
    gk_reduce_across(searcher->problem.reference.spread, &step, 1, GK_LEAST_NUMBER);
    searcher->step = (size_t)step;
    if (!searcher->engine.kernel->lend) {
        searcher->fetched =
            gk_alloc_big(searcher->step, searcher->problem.k * sizeof(gk_neighbour));
    }
    searcher->ends = gk_alloc_big(searcher->step, sizeof(size_t));
    searcher->projected_queries =
        gk_alloc_big(searcher->step, searcher->projected.width * sizeof(float));
}

static void ignore_matches(void *context, size_t first, size_t queries, const size_t *ends,
                           gk_neighbour *found) {
    (void)context, (void)first, (void)queries, (void)ends, (void)found;
}

// How well a tree prunes depends on how the rows lie. Where the answer could save many times what
// building one costs, this builds one and counts its work for a few queries.
static void try_tree(gk_searcher *searcher, const gk_rows *typical) {
    enum { QUERIES = 64, BUILDS_AT_STAKE = 12 };
    const gk_rows *rows = &searcher->problem.reference;
    gk_search_shape shape = shape_on_cpu(searcher);
    double best = fmin(gk_tree_seconds(shape), gk_scan_seconds(shape));
    bool is_chosen_anyway = best < gk_scan_seconds(shape) &&
                            !gk_device_wants_gpu(searcher->device, rows->count, rows->width);
    if (searcher->has_tried_tree || searcher->device->forced || is_chosen_anyway ||
        typical->count < QUERIES || best < BUILDS_AT_STAKE * gk_tree_building_seconds(shape) ||
        !gk_region_would_fit(rows->count * gk_kd_tree_row_bytes(rows->width))) {
        return;
    }
    searcher->has_tried_tree = true;
    size_t chosen[QUERIES];
    for (size_t at = 0; at < QUERIES; at++) {
        chosen[at] = at * typical->count / QUERIES;
    }
    gk_row_subset queries = gk_row_subset_gather(typical, chosen, QUERIES);
    gk_knn_problem problem = {*rows, searcher->problem.measure,
                              gk_least(searcher->problem.k, rows->count), QUERIES,
                              .most_found = searcher->problem.most_found};
    const gk_knn_kernel *tree = gk_tree_back_end()->knn;
    void *state = tree->open(&problem);
    tree->load(state, &queries.rows);
    if (problem.k > 0) {
        tree->nearest(state);
    } else {
        tree->within(state, searcher->limit, ignore_matches, NULL);
    }
    searcher->forecast->tree_pairs = 1 + tree->exact_pairs(state) / QUERIES;
    tree->close(state);
    gk_row_subset_free(&queries);
}

// The width whose projections make the search fastest, or 0 if none gains enough. A narrower one
// passes more pairs, so the first that is slower ends the trials.
static size_t best_projected_width(const gk_searcher *searcher, const gk_rows *typical,
                                   size_t narrowest) {
    gk_search_shape shape = gk_searcher_shape(searcher);
    double least = 0.8 * gk_scan_seconds(shape);
    size_t best = 0;
    double last = INFINITY;
    gk_wanted wanted = searcher->forecast->options->wanted;
    bool passes_over_crowds = wanted == GK_NEAREST_KEPT ||
                              (wanted == GK_CONNECTIONS && searcher->back_end->knn->join_linked);
    gk_row_subset sample =
        gk_projection_trial_rows(&searcher->problem.reference, passes_over_crowds, searcher->limit);
    bool self = searcher->forecast->options->self;
    gk_row_subset queries = self ? (gk_row_subset){0} : gk_projection_trial_rows(typical, false, 0);
    for (size_t width = searcher->projection.most_width; width >= narrowest; width /= 2) {
        double rate = gk_projection_pass_rate(&searcher->projection, &sample.rows,
                                              self ? NULL : &queries.rows, width, searcher->limit);
        double seconds = gk_projected_seconds(shape, width, rate);
        if (rate == 1 || seconds > last) {
            break;
        }
        best = seconds < least ? width : best;
        last = seconds;
    }
    gk_row_subset_free(&queries);
    gk_row_subset_free(&sample);
    return best;
}

// Returns whether it has just begun to project. Ranks decide each for itself, which they can only
// if all run `within` either way.
static bool try_projection(gk_searcher *searcher, const gk_rows *typical) {
    enum { NARROWEST = 16, WIDEST = 128, FEWEST_ROWS = 8192 };
    const gk_rows *rows = &searcher->problem.reference;
    size_t forced = shortcuts_of(searcher)->projected_width;
    size_t widest = WIDEST;
    while (2 * widest > rows->width) {
        widest /= 2;
    }
    if (searcher->has_tried_projection || searcher->problem.measure != GK_SQUARED ||
        searcher->limit >= DBL_MAX || (rows->spread && searcher->problem.k > 0) ||
        rows->count == 0) {
        return false;
    }
    double trial_seconds = 2e-6 * (double)(rows->width * widest) / sqrt(gk_thread_speed_up());
    if (!forced && (widest < NARROWEST || rows->count < FEWEST_ROWS ||
                    searcher->back_end->needs == GK_NEEDS_NOTHING ||
                    gk_scan_seconds(gk_searcher_shape(searcher)) < 10 * trial_seconds ||
                    !gk_budget_affords(((size_t)1 << 16) * rows->width) ||
                    !gk_region_would_fit(rows->count * widest * sizeof(float)))) {
        return false;
    }
    searcher->has_tried_projection = true;
    if (!gk_projection_fit(&searcher->projection, rows, searcher->columns,
                           forced ? forced : widest)) {
        return false;
    }
    size_t width = forced ? forced : best_projected_width(searcher, typical, NARROWEST);
    if (width == 0) {
        drop_projection(searcher);
        return false;
    }
    if (searcher->problem.gpu) {
        gk_gpu_withdraw(searcher->problem.gpu);
    }
    searcher->projected = gk_project(&searcher->projection, rows, width,
                                     gk_alloc_big(rows->count, width * sizeof(float)));
    searcher->refinement.limit = searcher->limit;
    return true;
}

// The projection was judged on one batch, and later queries may pass it more often.
static bool has_projection_failed(const gk_searcher *searcher) {
    if (searcher->projected.width == 0 || searcher->projected_pairs == 0 ||
        shortcuts_of(searcher)->projected_width) {
        return false;
    }
    gk_search_shape shape = gk_searcher_shape(searcher);
    shape.width = searcher->problem.reference.width;
    double rate = (double)searcher->refinement.measured / searcher->projected_pairs;
    return gk_projected_seconds(shape, searcher->projected.width, rate) -
               gk_projected_seconds(shape, searcher->projected.width, 0) >
           gk_scan_seconds(shape);
}

// A stream of unknown length starts with a scan on the CPU, and moves to a tree or a GPU once it
// has cost as much as starting one does. This is the ski-rental rule (Karlin and others, 1988),
// which never costs more than twice the better choice.
void gk_searcher_prepare(gk_searcher *searcher, const gk_rows *queries) {
    gk_knn_problem *problem = &searcher->problem;
    bool is_open = searcher->engine.state;
    if (is_open && (searcher->forecast->options->self || problem->reference.spread ||
                    gk_searcher_uses_tree(searcher))) {
        return;
    }
    const gk_back_end *before = searcher->back_end;
    if (!is_open || !problem->gpu) {
        if (gk_searcher_may_use_tree(searcher)) {
            try_tree(searcher, queries);
        }
        problem->gpu = choose_gpu(searcher);
        searcher->back_end = choose_back_end(searcher);
    }
    if (has_projection_failed(searcher)) {
        close_engine(searcher);
        drop_projection(searcher);
    }
    gk_searcher_charge(searcher, &searcher->seconds.upload);
    bool has_begun_to_project = try_projection(searcher, queries);
    gk_searcher_charge(searcher, &searcher->seconds.compute);
    if (!searcher->engine.state || searcher->back_end != before || has_begun_to_project) {
        open_engine(searcher);
    }
}

bool gk_searcher_stays_open(const gk_searcher *searcher) {
    return searcher->back_end->knn->start_at && searcher->engine.streamed_rows == 0 &&
           !searcher->problem.reference.spread;
}

void gk_searcher_start_at(gk_searcher *searcher, size_t first_row) {
    if (first_row == searcher->first_row) {
        return;
    }
    if (gk_searcher_stays_open(searcher) && first_row >= searcher->opened_row) {
        searcher->first_row = first_row;
        searcher->refinement.reference = remaining(searcher, &searcher->problem.reference);
        searcher->engine.kernel->start_at(searcher->engine.state, first_row - searcher->opened_row);
        return;
    }
    close_engine(searcher);
    if (searcher->problem.gpu) {
        gk_gpu_withdraw(searcher->problem.gpu);
    }
    searcher->first_row = first_row;
    gk_spread_free(searcher->spread);
    searcher->spread = NULL;
    if (searcher->problem.reference.spread) {
        searcher->spread = gk_spread_of(remaining(searcher, &searcher->problem.reference).count);
    }
    open_engine(searcher);
}

static void charge_compute(gk_searcher *searcher) {
    const double gpu_seconds_per_batch = 2e-4;
    double seconds = gk_lap(&searcher->mark);
    searcher->seconds.compute += seconds;
    double *spent = &searcher->forecast->seconds_spent;
    *spent = fmax(*spent + (searcher->problem.gpu ? 0 : seconds) - gpu_seconds_per_batch, 0);
}

static double engine_limit(const gk_searcher *searcher) {
    return searcher->projected.width > 0
               ? gk_projected_limit(&searcher->projection, searcher->limit)
               : searcher->limit;
}

// The queries must stay in place until the engine has searched them.
static void load(gk_searcher *searcher, const gk_rows *queries, const size_t *own_rows) {
    if (own_rows && gk_searcher_loads_by_number(searcher)) {
        searcher->engine.kernel->load_own(searcher->engine.state, own_rows, queries->count);
        return;
    }
    size_t width = searcher->projected.width;
    gk_rows projected = {searcher->projected_queries, GK_FLOAT32, queries->count, .width = width};
    if (width > 0 && own_rows && !searcher->projected.spread) {
        for (size_t at = 0; at < queries->count; at++) {
            memcpy(searcher->projected_queries + at * width,
                   gk_rows_stored(&searcher->projected, own_rows[at]), width * sizeof(float));
        }
    } else if (width > 0) {
        gk_project(&searcher->projection, queries, width, searcher->projected_queries);
    }
    if (width > 0) {
        searcher->refinement.queries = *queries;
        searcher->projected_pairs += (double)queries->count * (double)searcher->projected.count;
        gk_searcher_charge(searcher, &searcher->seconds.compute);
    }
    searcher->engine.kernel->load(searcher->engine.state, width > 0 ? &projected : queries);
    gk_searcher_charge(searcher, &searcher->seconds.upload);
}

typedef struct {
    gk_neighbour_sink *sink;
    void *context;
    size_t first; // of the step's queries
} forwarding;

static void forward(void *context, size_t first, size_t queries, const size_t *ends,
                    gk_neighbour *found) {
    const forwarding *to = context;
    to->sink(to->context, to->first + first, queries, ends, found);
}

void gk_searcher_run(gk_searcher *searcher, const gk_rows *queries, const size_t *own_rows,
                     gk_neighbour_sink *sink, void *context) {
    const gk_knn_engine *engine = &searcher->engine;
    for (size_t first = 0; first < queries->count; first += searcher->step) {
        gk_rows step =
            gk_rows_slice(queries, first, gk_least(searcher->step, queries->count - first));
        load(searcher, &step, own_rows ? own_rows + first : NULL);
        if (!gk_searcher_finds_nearest(searcher)) {
            engine->kernel->within(engine->state, engine_limit(searcher), forward,
                                   &(forwarding){sink, context, first});
            charge_compute(searcher);
            continue;
        }
        engine->kernel->nearest(engine->state);
        charge_compute(searcher);
        gk_neighbour *found = searcher->fetched;
        if (engine->kernel->lend) {
            engine->kernel->lend(engine->state, &found);
        } else {
            engine->kernel->fetch(engine->state, found);
        }
        for (size_t query = 0; query < step.count; query++) {
            searcher->ends[query] = (query + 1) * searcher->problem.k;
        }
        gk_searcher_charge(searcher, &searcher->seconds.write);
        sink(context, first, step.count, searcher->ends, found);
    }
}

// A back end that must prepare its joins keeps what it finds, so its rows cannot be streamed.
bool gk_searcher_prepare_join(gk_searcher *searcher, size_t k) {
    const gk_knn_kernel *back_end = searcher->back_end->knn;
    const gk_knn_engine *engine = &searcher->engine;
    bool is_forced = shortcuts_of(searcher)->joins;
    if (k > 0 ? !back_end->join_nearest : !back_end->join_linked) {
        return false;
    }
    if (!back_end->prepare_join) {
        return k == 0 || is_forced ||
               (searcher->back_end->needs == GK_NEEDS_ISA &&
                gk_join_pays(gk_searcher_shape(searcher), k,
                             searcher->problem.reference.spread ? gk_rank_count() : 1));
    }
    bool is_ready = engine->streamed_rows == 0 && searched_rows(searcher)->count > 0 &&
                    engine->kernel->prepare_join(
                        engine->state, &(gk_join_plan){k, engine_limit(searcher), is_forced});
    gk_searcher_charge(searcher, &searcher->seconds.compute);
    return is_ready;
}

void gk_searcher_join(gk_searcher *searcher, const gk_rows *queries, gk_self_join join,
                      const gk_shared_lists *lists, const gk_forest *forest) {
    const gk_knn_engine *engine = &searcher->engine;
    bool ends_here = join.is_last;
    join.limit = engine_limit(searcher);
    for (size_t first = 0; first < queries->count; first += searcher->step) {
        gk_rows step =
            gk_rows_slice(queries, first, gk_least(searcher->step, queries->count - first));
        load(searcher, &step, join.query_rows);
        join.is_last = ends_here && first + step.count == queries->count;
        if (lists) {
            engine->kernel->join_nearest(engine->state, &join, lists);
        } else {
            engine->kernel->join_linked(engine->state, &join, forest);
        }
        charge_compute(searcher);
        join.query_rows += step.count;
    }
}
