// Random swap (Fränti and Kivijärvi, 2000): leaves a local optimum of Lloyd's algorithm by moving
// one centroid onto a row, iterating again, and keeping the result if the inertia is lower.
#ifndef GK_ALGO_KMEANS_START_REFINE_H
#define GK_ALGO_KMEANS_START_REFINE_H

#include "algo/kmeans/lloyd.h"
#include "common/random.h"

// Where a run of Lloyd's algorithm ended.
typedef struct {
    double *centroids;
    double inertia; // as `measure` gives it
    gk_lloyd_outcome outcome;
} gk_kmeans_solution;

// Runs Lloyd's algorithm from `start`, and replaces `best` if that ends with less inertia. Returns
// whether it did, and if so leaves the engine assigned and measured at the run's end.
bool gk_try_start(gk_kmeans_engine *engine, const gk_lloyd_options *options, const double *start,
                  gk_kmeans_solution *best);

typedef void gk_swap_observer(void *context, size_t swap, bool kept, double inertia);

// Tries `swaps` swaps on `best`, whose inertia must be this engine's. Returns how many it kept.
size_t gk_refine(gk_kmeans_engine *engine, const gk_lloyd_options *options, size_t swaps,
                 gk_random stream, gk_swap_observer *observe, gk_kmeans_solution *best);

#endif
