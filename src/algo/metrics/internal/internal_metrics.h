// How compact and separate clusters are, judged by the features alone. No result depends on the
// order of the rows or on the threads.
#ifndef GK_ALGO_METRICS_INTERNAL_INTERNAL_METRICS_H
#define GK_ALGO_METRICS_INTERNAL_INTERNAL_METRICS_H

#include "algo/metrics/internal/clustering.h"

static inline bool gk_has_internal_metrics(const gk_clustering *clustering) {
    return clustering->cluster_count >= 2 &&
           gk_total_rows(&clustering->rows) > clustering->cluster_count;
}

// All are NaN unless gk_has_internal_metrics.
typedef struct {
    double silhouette;        // Rousseeuw (1987)
    double davies_bouldin;    // Davies and Bouldin (1979); lower is better
    double calinski_harabasz; // the variance ratio criterion of Calinski and Harabasz (1974)
} gk_internal_metrics;

// About how many rows the silhouette measures against one another; `rows` for a small table.
size_t gk_silhouette_sample_size(size_t rows, size_t width);

// Ends the process if a distance could overflow.
gk_internal_metrics gk_score_clustering(const gk_clustering *clustering, size_t sample_size,
                                        uint64_t seed);

#endif
