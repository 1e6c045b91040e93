// Describing a k-means problem to the back ends.
#ifndef GK_KERNELS_KMEANS_PROBLEM_H
#define GK_KERNELS_KMEANS_PROBLEM_H

#include "kernels/kmeans.h"
#include "rows/column_stats.h"

GK_BEGIN_C

// Sets the sum layouts from the problem's weights and the ranges of its columns. Returns false,
// with the column most to blame, if a sum or a weighted squared distance could overflow. The
// ranges may be wider than the rows', and must cover the starting centroids.
bool gk_kmeans_lay_out(gk_kmeans_problem *problem, const gk_column_stats *columns, size_t *culprit);

GK_END_C

#endif
