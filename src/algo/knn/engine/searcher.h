// Keeps a back end open on the reference. It chooses the device and the method, changes them if a
// stream of queries turns out longer than it looked, and accounts for the time.
//
// If the reference is spread, every rank must make each call, with the same queries.
#ifndef GK_ALGO_KNN_ENGINE_SEARCHER_H
#define GK_ALGO_KNN_ENGINE_SEARCHER_H

#include "algo/knn/engine/projection.h"
#include "algo/knn/engine/search_blocks.h"
#include "algo/knn/engine/search_costs.h"
#include "common/clock.h"
#include "kernels/self_join.h"

typedef struct {
    // The caller sets these, and zeroes the rest.
    gk_knn_problem problem;         // with k = 0 for a search by radius alone
    double limit;                   // no farther row is wanted
    const gk_column_stats *columns; // which cover the reference
    gk_search_forecast *forecast;
    gk_device *device;

    const gk_back_end *back_end;
    gk_knn_engine engine; // with no state until the first queries
    size_t first_row;     // the rows from here on are searched
    size_t opened_row;    // and the engine holds those from here on
    size_t step;          // the most queries that it takes at once
    gk_spread *spread;    // of those rows, if they are not all
    size_t streamed_rows; // the most that an engine has had
    double exact_pairs;   // apart from the open engine's

    bool has_tried_tree;
    bool has_tried_projection;
    gk_projection projection;
    gk_rows projected; // this rank's rows; its width is 0 unless the engine searches them
    float *projected_queries;
    gk_refinement refinement;
    double projected_pairs; // that the engine has searched

    gk_neighbour *fetched;
    size_t *ends;

    gk_stage_times seconds;
    double mark; // the time up to which they are counted
} gk_searcher;

// Whether a k-d tree could be chosen, which gains from larger batches than gk_knn_batch_limit.
bool gk_searcher_may_use_tree(const gk_searcher *searcher);

// Names a back end, for a report of no queries, and insists on a card if one was asked for.
void gk_searcher_start(gk_searcher *searcher);
void gk_searcher_close(gk_searcher *searcher);

// Opens the engine, or replaces it if the forecast now favours another. Call it before each batch,
// with rows that are typical of the queries.
void gk_searcher_prepare(gk_searcher *searcher, const gk_rows *queries);

// From now on the reference is the rows from this one, in the whole table. The rows that a search
// finds are then numbered from it.
void gk_searcher_start_at(gk_searcher *searcher, size_t first_row);

// Whether that costs nothing. If not, it opens the engine again.
bool gk_searcher_stays_open(const gk_searcher *searcher);

bool gk_searcher_uses_tree(const gk_searcher *searcher);
gk_search_shape gk_searcher_shape(const gk_searcher *searcher);

// Whether gk_searcher_run gives each query's k nearest in order. If not, it gives all the rows
// within the limit, in no order.
static inline bool gk_searcher_finds_nearest(const gk_searcher *searcher) {
    return searcher->problem.k > 0 && searcher->projected.width == 0;
}

// Whether the engine needs only the numbers of queries that are rows of the reference.
static inline bool gk_searcher_loads_by_number(const gk_searcher *searcher) {
    return searcher->engine.kernel->load_own && searcher->opened_row == 0;
}

// `own_rows` is NULL, or the queries' numbers if they are rows of the reference.
void gk_searcher_run(gk_searcher *searcher, const gk_rows *queries, const size_t *own_rows,
                     gk_neighbour_sink *sink, void *context);

// Whether the engine can join the reference with itself, and would gain by it. `k` is the length
// of the lists, or 0 for a forest.
bool gk_searcher_prepare_join(gk_searcher *searcher, size_t k);

// After that has agreed, runs the join into the lists or else the forest.
void gk_searcher_join(gk_searcher *searcher, const gk_rows *queries, gk_self_join join,
                      const gk_shared_lists *lists, const gk_forest *forest);

// Adds the time since the last call to one of the searcher's `seconds`.
static inline void gk_searcher_charge(gk_searcher *searcher, double *seconds) {
    *seconds += gk_lap(&searcher->mark);
}

double gk_searcher_exact_pairs(const gk_searcher *searcher);

#endif
