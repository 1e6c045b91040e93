// Exact search of a reference table. Every back end finds the same rows at the same distances.
#ifndef GK_KERNELS_KNN_H
#define GK_KERNELS_KNN_H

#include "kernels/gpu.h"
#include "kernels/ref/distance.h"
#include "kernels/suitability.h"
#include "rows/column_stats.h"
#include "rows/rows.h"

#include <stdbool.h>
#include <stdint.h>

GK_BEGIN_C

typedef struct {
    double distance; // gk_distance(measure, reference row, query)
    uint64_t row;
} gk_neighbour;

GK_INLINE bool gk_is_nearer(gk_neighbour a, gk_neighbour b) {
    return a.distance < b.distance || (a.distance == b.distance && a.row < b.row);
}

enum { GK_MOST_FOUND = 1 << 22 };

// The arrays outlive the back end's state. The caller checks that no distance can overflow.
typedef struct {
    gk_rows reference; // at least one row
    gk_measure measure;
    size_t k;            // for `nearest`, at most the reference's rows; 0 if only `within` is used
    size_t most_queries; // in one batch; at most gk_knn_batch_limit
    gk_gpu *gpu;         // for the CUDA back ends
    size_t most_found;   // that `within` should hold at once; 0 for GK_MOST_FOUND

    // With the statistics of columns that cover the reference, a back end may screen in int8.
    // Tests force that where it would not pay.
    const gk_column_stats *columns GK_ZERO_IF_OMITTED;
    bool forces_int8 GK_ZERO_IF_OMITTED;
} gk_knn_problem;

GK_INLINE size_t gk_knn_most_found(const gk_knn_problem *problem) {
    return problem->most_found > 0 ? problem->most_found : (size_t)GK_MOST_FOUND;
}

// The most queries in a batch. Batches near it keep a GPU busy, and their memory stays bounded.
GK_INLINE size_t gk_knn_batch_limit(size_t k, size_t width) {
    size_t by_results = ((size_t)1 << 22) / (k ? k : 1);
    size_t by_values = ((size_t)1 << 23) / (width ? width : 1);
    size_t limit = by_results < by_values ? by_results : by_values;
    return limit < 1 ? 1 : limit > 16384 ? 16384 : limit;
}

// Takes what `within` found for `queries` consecutive queries of the batch, from `first`. Those of
// query first + i are found[ends[i - 1]] (or found[0]) up to found[ends[i]], in no order; the sink
// may reorder them. A back end hands over a bounded number at a time, unless one query has more.
typedef void gk_neighbour_sink(void *context, size_t first, size_t queries, const size_t *ends,
                               gk_neighbour *found);

// These are defined in kernels/self_join.h and kernels/forest.h.
typedef struct gk_join_plan gk_join_plan;
typedef struct gk_self_join gk_self_join;
typedef struct gk_shared_lists gk_shared_lists;
struct gk_forest;

// One thread at a time may call these, though not always the same one.
typedef struct {
    // NULL if the back end is preferred for every problem.
    gk_suitability (*suits)(const gk_knn_problem *problem);

    // Allocates and uploads. NULL when the device lacks the memory.
    void *(*open)(const gk_knn_problem *problem);
    void (*close)(void *state);

    // Takes a batch of at least one query, of the reference's width and of either type. Its arrays
    // stay valid until it has been searched.
    void (*load)(void *state, const gk_rows *queries);

    // Finds each query's k nearest. The first search that needs a screen's copy makes it.
    void (*nearest)(void *state);

    // Copies out queries * k neighbours, each query's in the order of gk_is_nearer.
    void (*fetch)(void *state, gk_neighbour *neighbours);

    // Gives the sink every row at a distance of at most `limit`, for each query in turn.
    void (*within)(void *state, double limit, gk_neighbour_sink *sink, void *context);

    // How many pairs of a query and a row have been measured in float64 so far.
    double (*exact_pairs)(void *state);

    // The self-joins, for queries that are rows of the same table as the reference. They look at
    // each pair that gk_join_takes, and may look at others. A back end need not have them.

    // Offers each row of a pair to the other's list.
    void (*join_nearest)(void *state, const gk_self_join *join,
                         const gk_shared_lists *lists) GK_ZERO_IF_OMITTED;

    // Links the pairs that are within the limit, without measuring those that are in one set
    // already. A state must be given the same forest each time.
    void (*join_linked)(void *state, const gk_self_join *join,
                        const struct gk_forest *forest) GK_ZERO_IF_OMITTED;

    // A back end that has this is asked once, before its joins. It returns false if it lacks the
    // memory or they would not pay. If it agrees it keeps what it finds, so it must stay open.
    bool (*prepare_join)(void *state, const gk_join_plan *plan) GK_ZERO_IF_OMITTED;

    // From now on `within` leaves out the rows before this one, and numbers the rest from it. A
    // back end that lacks this is opened again on those rows.
    void (*start_at)(void *state, size_t first_row) GK_ZERO_IF_OMITTED;

    // `load` for queries that are these rows of the reference, which the device has already.
    void (*load_own)(void *state, const size_t *rows, size_t count) GK_ZERO_IF_OMITTED;

    // Spares the copy of `fetch`, for a back end that has the neighbours in the host's memory. The
    // caller may use and change them until the next search.
    void (*lend)(void *state, gk_neighbour **neighbours) GK_ZERO_IF_OMITTED;
} gk_knn_kernel;

GK_END_C

#endif
