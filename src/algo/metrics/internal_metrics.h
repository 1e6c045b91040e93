// How compact and separate clusters are, judged by the features alone. No result depends on the
// order of the rows or on the threads.
#ifndef GK_ALGO_METRICS_INTERNAL_METRICS_H
#define GK_ALGO_METRICS_INTERNAL_METRICS_H

#include "rows/spread.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    gk_rows rows;        // with norms, the silhouette uses the cosine distance
    const bool *is_zero; // the rows that then have no direction; may be NULL
    const uint32_t *clusters;
    size_t cluster_count; // each has a row
} gk_clustering;

static inline bool gk_has_internal_metrics(const gk_clustering *clustering) {
    return clustering->cluster_count >= 2 &&
           gk_total_rows(&clustering->rows) > clustering->cluster_count;
}

// All are NaN unless gk_has_internal_metrics.
typedef struct {
    double silhouette;
    double davies_bouldin;
    double calinski_harabasz;
} gk_internal_metrics;

// About how many rows the silhouette measures against one another; `rows` for a small table.
size_t gk_silhouette_sample_size(size_t rows, size_t width);

// Ends the process if a distance could overflow.
gk_internal_metrics gk_score_clustering(const gk_clustering *clustering, size_t sample_size,
                                        uint64_t seed);

#endif
