// Restarting clusters that have lost all their rows.
#ifndef GK_ALGO_KMEANS_EMPTY_CLUSTERS_H
#define GK_ALGO_KMEANS_EMPTY_CLUSTERS_H

#include "algo/kmeans/engine.h"

// Gives each cluster that has no weight the farthest row that is left. It passes over rows that
// would not help: one that lies on its centroid, is the last of its cluster, or equals an earlier
// choice. Returns whether any row was moved.
bool gk_refill_empty_clusters(gk_kmeans_engine *engine, const double *cluster_weights);

#endif
