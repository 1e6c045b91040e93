// How many starts and swaps a k-means job gets, and what it costs in time and memory.
#ifndef GK_ALGO_KMEANS_KMEANS_EFFORT_H
#define GK_ALGO_KMEANS_KMEANS_EFFORT_H

#include "algo/kmeans/options.h"
#include "common/sizes.h"
#include "device/costs.h"

// Whether the user fixed the start, which leaves nothing for restarts or swaps to vary.
static inline bool gk_is_plain_run(const gk_kmeans_options *options) {
    return options->init == GK_INIT_FIRST || options->init == GK_INIT_GIVEN;
}

// Returns the options with a number in place of each GK_BY_JOB_SIZE.
gk_kmeans_options gk_kmeans_with_defaults(gk_kmeans_options options, size_t rows, size_t width);

// The `least_gain` of Lloyd's algorithm (lloyd.h), for options that have their defaults. Few
// centroids drift together for hundreds of iterations, whose small gains add up, so they go
// further.
static inline double gk_least_gain(const gk_kmeans_options *options) {
    bool applies = options->init == GK_INIT_AUTO && !options->tol_given;
    return applies ? 1e-8 * (double)gk_least(options->k, 1000) : 0;
}

// A gk_cost_estimate whose context is a gk_kmeans_options.
gk_job_cost gk_kmeans_cost(const void *context, size_t rows, size_t width);

// The bytes of host memory that a job needs besides its rows, for gk_device_require_memory.
size_t gk_kmeans_memory(size_t k, size_t width);

#endif
