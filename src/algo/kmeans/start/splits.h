// Where one more centroid would help most: what each cluster stands to gain from being cut in two.
#ifndef GK_ALGO_KMEANS_START_SPLITS_H
#define GK_ALGO_KMEANS_START_SPLITS_H

#include "common/random.h"
#include "kernels/kmeans.h"

// An assignment of a problem's rows.
typedef struct {
    const double *centroids;
    gk_cluster *labels;
    double *row_costs; // weight times squared distance
    double *cluster_weights;
} gk_assignment;

typedef struct {
    size_t row;  // a member, on one side of the cut
    double gain; // the fall in inertia; 0 if there is no cut
} gk_split;

// Fills a split for each cluster. The cut is the hyperplane through the centroid that is normal to
// the direction of one member, drawn in proportion to its cost. A cluster's cost alone would not
// tell two groups that share a centroid from one large group.
void gk_estimate_splits(const gk_kmeans_problem *problem, const gk_assignment *assignment,
                        gk_random *stream, gk_split *splits);

#endif
