// The mean silhouette of a clustering's rows.
#ifndef GK_ALGO_METRICS_SILHOUETTE_H
#define GK_ALGO_METRICS_SILHOUETTE_H

#include "algo/metrics/cluster_members.h"

// How many rows can be measured against one another for the cost of this many columns' differences.
size_t gk_silhouette_rows_within(double terms, size_t width);

// Each cluster gives the sample its share of `sample_size` rows, but never very few, and then
// counts by its true size. It needs two clusters or more, and distances that cannot overflow.
double gk_silhouette(const gk_clustering *clustering, const gk_cluster_members *members,
                     size_t sample_size);

#endif
