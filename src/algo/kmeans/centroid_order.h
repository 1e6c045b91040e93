// Numbering clusters by their centroids makes the numbers independent of the start that found them.
#ifndef GK_ALGO_KMEANS_CENTROID_ORDER_H
#define GK_ALGO_KMEANS_CENTROID_ORDER_H

#include "algo/kmeans/engine.h"

// Gives the engine these centroids, in lexicographic order.
void gk_set_sorted_centroids(gk_kmeans_engine *engine, const double *centroids);

#endif
