// A stand-in for a back end, for a reference that is streamed in blocks or spread over ranks. It
// runs the real back end on each block, and merges the results.
#ifndef GK_ALGO_KNN_ENGINE_SEARCH_BLOCKS_H
#define GK_ALGO_KNN_ENGINE_SEARCH_BLOCKS_H

#include "device/row_blocks.h"
#include "kernels/knn.h"

// For a problem whose rows and queries are projections (projection.h): the originals, which decide
// whether a pair that the back end finds is a match.
typedef struct {
    gk_rows reference;
    gk_rows queries; // of the batch that is loaded
    double limit;
    size_t measured; // pairs, so far
} gk_refinement;

// A problem that is open on a back end.
typedef struct {
    const gk_knn_kernel *kernel; // the back end, or the stand-in
    void *state;
    size_t streamed_rows;
} gk_knn_engine;

// If the reference is spread, every rank must load and search the same queries, and only rank 0
// gets the answers; `k` may then be above a rank's own rows. When the card has no room it returns
// false, and gives what gk_row_blocks_least_memory does. `refinement` may be NULL; with one, only
// `within` and `join_linked` may be used.
bool gk_knn_engine_open(gk_knn_engine *engine, const gk_knn_problem *problem,
                        const gk_knn_kernel *back_end, gk_block_limits limits,
                        gk_refinement *refinement, size_t *needed);

#endif
