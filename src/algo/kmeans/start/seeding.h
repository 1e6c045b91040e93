// Choosing starting centroids. Rows of weight zero are never chosen. All but k-means++
// take rows that are spread over the ranks.
#ifndef GK_ALGO_KMEANS_START_SEEDING_H
#define GK_ALGO_KMEANS_START_SEEDING_H

#include "algo/kmeans/lloyd.h"
#include "common/random.h"
#include "rows/row_access.h"

// The first rows that differ in value, at most k of them. Sets *found; the caller frees the result.
double *gk_first_distinct_rows(const gk_kmeans_problem *problem, size_t *found);

// These fill k centroids, and need k distinct rows.
void gk_seed_first(const gk_kmeans_problem *problem, double *centroids);
void gk_seed_random(const gk_kmeans_problem *problem, gk_random stream, double *centroids);

// Greedy k-means++, on an engine opened with gk_seed_trials. Centroids repeat only if the rows run
// out.
size_t gk_seed_trials(size_t k);
void gk_seed_plus_plus(gk_kmeans_engine *engine, gk_random stream, double *centroids);

// How many rows stand in for a large input in seeding and refinement; `rows` if it is not large.
size_t gk_sample_size(size_t rows, size_t width, size_t k);

// One row from each of `count` equal shares of the total weight. The sample needs no weights.
gk_row_subset gk_sample_rows(const gk_kmeans_problem *problem, size_t count, gk_random stream);

// An index drawn in proportion to non-negative `shares`; uniformly if they are NULL or all zero.
size_t gk_draw_index(const double *shares, size_t count, gk_random *stream);

#endif
