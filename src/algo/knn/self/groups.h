// The connected components of the graph that links each row to its neighbours.
#ifndef GK_ALGO_KNN_SELF_GROUPS_H
#define GK_ALGO_KNN_SELF_GROUPS_H

#include "algo/knn/neighbour_lists.h"
#include "kernels/forest.h"
#include "model/feature_space.h"

typedef struct {
    gk_forest forest;
    bool *is_copy; // the row equals an earlier one and is linked to it, so it needs no search
} gk_groups;

size_t gk_groups_memory(size_t rows);

// For at most UINT32_MAX rows. If they are spread, every rank must call it and rank 0 gets the
// forest.
gk_groups gk_groups_open(const gk_feature_space *space, gk_metric metric);

// Links each query to its neighbours. The queries must be the table's own rows.
void gk_groups_link(gk_groups *groups, const gk_answers *answers);

#endif
