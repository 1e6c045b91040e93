// k-means over blocks of rows and over ranks. It stands in for a back end, and adds up what the
// real one finds for each block. The sums are integers, so the answer is the same however rows are
// cut.
#ifndef GK_ALGO_KMEANS_KMEANS_BLOCKS_H
#define GK_ALGO_KMEANS_KMEANS_BLOCKS_H

#include "algo/kmeans/engine.h"
#include "device/row_blocks.h"

// Opens the engine's problem with this back end. One that is not whole cannot seed, and its
// `assign`, `accumulate` and `measure` involve every rank. When the card has no room it returns
// false, and gives what gk_row_blocks_least_memory does.
bool gk_kmeans_engine_open(gk_kmeans_engine *engine, const gk_kmeans_kernel *back_end,
                           gk_block_limits limits, size_t *needed);

static inline bool gk_kmeans_engine_is_whole(const gk_kmeans_engine *engine) {
    return engine->kernel == engine->back_end;
}

#endif
