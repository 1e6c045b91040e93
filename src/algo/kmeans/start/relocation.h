// Chooses centroids to move during mini-batch k-means: those that would be missed least go to the
// clusters that gain most from one more. Lloyd's algorithm cannot carry a centroid past others.
#ifndef GK_ALGO_KMEANS_START_RELOCATION_H
#define GK_ALGO_KMEANS_START_RELOCATION_H

#include "kernels/minibatch.h"

// A pass over the points is cut into rounds. The planner remembers a whole pass, so that a cluster
// whose few members came up in another round is not taken for useless.
typedef struct gk_relocation_planner gk_relocation_planner;

gk_relocation_planner *gk_relocation_planner_open(size_t k, size_t points, size_t rounds_per_pass);
void gk_relocation_planner_close(gk_relocation_planner *planner);

typedef struct {
    const gk_relocation *relocations; // valid until the next plan
    size_t count;
    double gain; // the fall in a pass's cost that they are expected to bring
} gk_relocation_plan;

// Takes in a round's summaries.
gk_relocation_plan gk_plan_relocations(gk_relocation_planner *planner,
                                       const gk_cluster_summary *summaries);

#endif
