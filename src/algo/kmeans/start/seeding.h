// Choosing starting centroids. Rows of weight zero are never chosen. All but k-means++
// take rows that are spread over the ranks.
#ifndef GK_ALGO_KMEANS_START_SEEDING_H
#define GK_ALGO_KMEANS_START_SEEDING_H

#include "algo/kmeans/engine.h"
#include "common/random.h"
#include "rows/row_access.h"

// The first rows that differ in value, at most k of them. Sets *found; the caller frees the result.
double *gk_first_distinct_rows(const gk_kmeans_problem *problem, size_t *found);

// A quick test, which may miss them, for k rows that differ in value.
bool gk_surely_has_distinct_rows(const gk_kmeans_problem *problem);

// These fill k centroids, and need k distinct rows.
void gk_seed_first(const gk_kmeans_problem *problem, double *centroids);
void gk_seed_random(const gk_kmeans_problem *problem, gk_random stream, double *centroids);

// Greedy k-means++ (Arthur and Vassilvitskii, 2007). Each centroid is the best of gk_seed_trials(k)
// rows drawn in proportion to their potential: weight times squared distance to the nearest
// centroid so far. The engine must have been opened with that `seed_trials`. Centroids repeat only
// if the distinct rows run out.
size_t gk_seed_trials(size_t k);
void gk_seed_plus_plus(gk_kmeans_engine *engine, gk_random stream, double *centroids);

// The size of the sample that seeding and refinement work on; `rows` if the input is small.
size_t gk_sample_size(size_t rows, size_t width, size_t k);

// Stratified sampling: one row from each of `count` consecutive strata of equal weight. Heavy rows
// are drawn more often, so the sample itself needs no weights.
gk_row_subset gk_sample_rows(const gk_kmeans_problem *problem, size_t count, gk_random stream);

// An index drawn in proportion to non-negative `masses`; uniformly if they are NULL or all zero.
size_t gk_draw_index(const double *masses, size_t count, gk_random *stream);

#endif
