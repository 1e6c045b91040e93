// The mean silhouette (Rousseeuw, 1987) of a clustering's rows. A row's is (b - a) / max(a, b),
// where a is its mean distance to the rest of its cluster and b the least mean distance to another
// cluster.
#ifndef GK_ALGO_METRICS_INTERNAL_SILHOUETTE_H
#define GK_ALGO_METRICS_INTERNAL_SILHOUETTE_H

#include "algo/metrics/internal/cluster_members.h"

// The largest sample whose pairwise distances cost at most `terms` subtractions and
// multiplications.
size_t gk_silhouette_rows_within(double terms, size_t width);

// Estimated from a stratified sample: each cluster gives its share of `sample_size` rows, or a few
// if that is less, and is then weighted by its true size. It needs two clusters or more, and
// distances that cannot overflow.
double gk_silhouette(const gk_clustering *clustering, const gk_cluster_members *members,
                     size_t sample_size);

#endif
