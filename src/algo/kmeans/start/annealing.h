// The start that `--init auto` gives a large job. Mini-batch k-means (Sculley, 2010) runs with
// moving averages whose memory lengthens, so that their noise anneals the centroids, and with
// relocation of useless centroids; both follow e-means (Bessa and others, 2026). Hartigan's rule
// then settles the points among their candidates.
#ifndef GK_ALGO_KMEANS_START_ANNEALING_H
#define GK_ALGO_KMEANS_START_ANNEALING_H

#include "kernels/kmeans.h"
#include "rows/column_stats.h"

// Where the start may run. Every choice gives the same centroids.
typedef struct {
    const gk_minibatch_kernel *on_host;
    const gk_minibatch_kernel *on_card; // NULL without a card; tried first
    gk_gpu *gpu;
    const gk_card_loan *loan; // of all the rows; may be NULL
} gk_annealing_devices;

// Fills k centroids, where k is at least 2. Every rank must call it. Returns false if groups
// of rows lie so far apart that float32 cannot tell the rows within them apart.
bool gk_seed_by_annealing(const gk_kmeans_problem *problem, const gk_column_stats *columns,
                          const gk_coreset *coreset, const gk_annealing_devices *devices,
                          double *centroids);

#endif
