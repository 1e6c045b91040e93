// The clusters of kernels/minibatch.h on the host, and how a step or a relocation changes one.
#ifndef GK_KERNELS_REF_MINIBATCH_CLUSTERS_H
#define GK_KERNELS_REF_MINIBATCH_CLUSTERS_H

#include "kernels/ref/minibatch_rules.h"

GK_BEGIN_C

// Vectors have gk_point_pitch values each.
typedef struct {
    gk_point_format format;
    size_t k;
    bool spherical;
    gk_minibatch_cluster *clusters;
    float *means;
    void *centroids;
    float *covariances;
    int8_t *axes;
    uint32_t *order; // the cluster in each place of the sweep in hand
    gk_cluster_summary *summaries;
} gk_minibatch_clusters;

gk_minibatch_clusters gk_minibatch_clusters_open(const gk_minibatch_problem *problem);
void gk_minibatch_clusters_close(gk_minibatch_clusters *all);

// The points that join or leave one cluster in a step.
typedef struct {
    const gk_minibatch_problem *problem;
    const gk_minibatch_step *step;
    const gk_visit_record *visits; // of the step's points
    const uint32_t *points;        // in any order, some with GK_LEAVES
    size_t count;
} gk_members;

// `scratch` has room for two vectors.
void gk_update_cluster(const gk_minibatch_clusters *all, size_t cluster, const gk_members *members,
                       double *scratch);

void gk_relocate_cluster(const gk_minibatch_clusters *all, const gk_minibatch_problem *problem,
                         gk_relocation relocation);

GK_END_C

#endif
