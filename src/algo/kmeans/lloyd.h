// Lloyd's algorithm (1982), over any back end: assign each row to its nearest centroid, move each
// centroid to the mean of its rows, and repeat.
#ifndef GK_ALGO_KMEANS_LLOYD_H
#define GK_ALGO_KMEANS_LLOYD_H

#include "algo/kmeans/engine.h"
#include "algo/kmeans/visited.h"

typedef struct {
    size_t max_iterations;
    double tol;      // stop at a total squared shift of at most this many times the variance
    double variance; // the mean of the features'
    double loss_tol; // stop when inertia improves by less than this share; 0 never does
    double
        least_gain; // the same for the improvement from moving the centroids, which is free to find

    // Called after each iteration, unless NULL. The inertia is that of the iteration's assignment
    // as `measure` gives it, or NaN if `wants_inertia` is false and it was not needed.
    void (*observe)(void *context, size_t iteration, double inertia, size_t moved, double seconds);
    void *context;
    bool wants_inertia;

    gk_visited *visited; // unless NULL, a run is abandoned at centroids that are among these
} gk_lloyd_options;

typedef struct {
    size_t iterations;
    bool converged;
    bool abandoned;
    double inertia;      // NaN unless the rows are assigned to the final centroids, and measured
    bool labels_current; // whether the labels are those of the final centroids
} gk_lloyd_outcome;

// Iterates from the engine's centroids.
gk_lloyd_outcome gk_lloyd(gk_kmeans_engine *engine, const gk_lloyd_options *options);

// Assigns the rows to the engine's centroids and returns their inertia, as `measure` gives it. It
// skips what the run that left them there has done, unless `run` is NULL.
double gk_lloyd_score(gk_kmeans_engine *engine, const gk_lloyd_outcome *run);

#endif
