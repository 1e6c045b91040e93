// Choosing the number of clusters: a whole k-means job for each k, judged by its silhouette
// (Rousseeuw, 1987).
#ifndef GK_ALGO_KMEANS_KMEANS_RANGE_H
#define GK_ALGO_KMEANS_KMEANS_RANGE_H

#include "algo/kmeans/kmeans.h"

typedef struct {
    const gk_kmeans_options *options; // whose k is the first to try
    size_t last_k;                    // 0 for one plain job, which has no candidates
    size_t *listed; // if not every k between those is tried, the ones that are, in rising order
} gk_kmeans_range;

typedef struct {
    size_t k;
    double inertia;
    double silhouette; // NaN if the rows are all in one cluster, or each in its own
    size_t iterations;
    bool converged;
} gk_kmeans_candidate;

typedef struct {
    gk_kmeans_candidate *items; // in order of k; the caller frees them
    size_t count;
} gk_kmeans_candidates;

// A gk_cost_estimate whose context is a gk_kmeans_range.
gk_job_cost gk_kmeans_range_cost(const void *context, size_t rows, size_t width);

// What gk_kmeans gives for the k with the highest silhouette, or the least k of several as high,
// with the seconds of them all. The range ends early, with a warning, if the distinct rows run out.
gk_kmeans_result gk_kmeans_best_in_range(const gk_kmeans_input *input, gk_kmeans_range range,
                                         gk_device *device, gk_kmeans_candidates *candidates);

#endif
