// Where a sample of the rows, and the centroids, lie on two axes: the first principal components,
// or the features themselves if there are two, or the one feature and the cluster's number.
#ifndef GK_CMD_KMEANS_CLUSTER_MAP_H
#define GK_CMD_KMEANS_CLUSTER_MAP_H

#include "algo/kmeans/kmeans.h"
#include "cmd/plot/svg.h"

enum { GK_MOST_LOADINGS = 6 };

// A feature's weight in a principal component, which has length 1.
typedef struct {
    size_t feature;
    double weight;
} gk_loading;

typedef struct {
    size_t row_count;
    gk_cluster *row_clusters; // in a random order, so that no cluster is drawn over the others
    gk_point *row_places;
    gk_point *centroid_places;                // of every cluster
    size_t *by_size;                          // the clusters, from the largest down
    size_t centroid_count;                    // how many of those to draw
    size_t loading_count;                     // 0 if the axes are not components
    gk_loading loadings[2][GK_MOST_LOADINGS]; // each axis's largest, in order
    gk_caption titles[2];
} gk_cluster_map;

gk_cluster_map gk_cluster_map_of(const gk_kmeans_input *input, const gk_kmeans_result *result,
                                 uint64_t seed);
void gk_cluster_map_free(gk_cluster_map *map);

#endif
