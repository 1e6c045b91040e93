// The picture of --plot: the clusters, and the scores of each k that was tried.
#ifndef GK_CMD_KMEANS_CLUSTER_PLOT_H
#define GK_CMD_KMEANS_CLUSTER_PLOT_H

#include "algo/kmeans/kmeans_range.h"

void gk_write_cluster_plot(const char *path, const gk_kmeans_input *input,
                           const gk_kmeans_result *result, const gk_kmeans_candidates *candidates,
                           uint64_t seed);

#endif
