// Where clusters are too many to tell apart by colour: a small copy of the map for each, with its
// own rows picked out.
#ifndef GK_CMD_KMEANS_CLUSTER_TILES_H
#define GK_CMD_KMEANS_CLUSTER_TILES_H

#include "cmd/kmeans/cluster_map.h"
#include "cmd/plot/chart.h"

double gk_cluster_tiles_height(const gk_cluster_map *map);

// The tiles have the axes of `chart`, and fill the width of `box`.
void gk_draw_cluster_tiles(const gk_chart *chart, gk_box box, const gk_cluster_map *map,
                           const gk_kmeans_input *input, const gk_kmeans_result *result);

#endif
