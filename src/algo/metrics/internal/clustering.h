// Rows with the cluster of each, as the metrics that need no labels take them.
#ifndef GK_ALGO_METRICS_INTERNAL_CLUSTERING_H
#define GK_ALGO_METRICS_INTERNAL_CLUSTERING_H

#include "rows/spread.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    gk_rows rows;        // with norms, the silhouette uses the cosine distance
    const bool *is_zero; // under that distance, the rows of length 0; may be NULL
    const uint32_t *clusters;
    size_t cluster_count; // none is empty
} gk_clustering;

#endif
