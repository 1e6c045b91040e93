// Each cluster's rows, in an order that their values and a seed decide. Sums taken in this order,
// and samples taken from it, are the same however the table was sorted.
#ifndef GK_ALGO_METRICS_INTERNAL_CLUSTER_MEMBERS_H
#define GK_ALGO_METRICS_INTERNAL_CLUSTER_MEMBERS_H

#include "algo/metrics/internal/clustering.h"

typedef struct {
    uint64_t digest; // a hash of the row's values
    size_t row;
} gk_member;

typedef struct {
    gk_member *members; // if the rows are spread over ranks, only rank 0 has them
    size_t *starts;     // of each cluster among them, and then their end
} gk_cluster_members;

gk_cluster_members gk_cluster_members_of(const gk_clustering *clustering, uint64_t seed);
void gk_cluster_members_free(gk_cluster_members *members);

static inline size_t gk_cluster_size(const gk_cluster_members *members, size_t cluster) {
    return members->starts[cluster + 1] - members->starts[cluster];
}

#endif
