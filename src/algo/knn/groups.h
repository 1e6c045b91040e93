// The connected components of a table's rows, where neighbours are linked: a union-find forest.
#ifndef GK_ALGO_KNN_GROUPS_H
#define GK_ALGO_KNN_GROUPS_H

#include "algo/knn/neighbour_lists.h"
#include "model/feature_space.h"

typedef struct {
    uint32_t *parents; // each is an earlier row, or the row itself
    bool *is_copy;     // of an earlier row, and linked to it, so that it needs no search
} gk_groups;

size_t gk_groups_memory(size_t rows);

// For at most UINT32_MAX rows. If they are spread, every rank must call it and rank 0 gets the
// forest.
gk_groups gk_groups_open(const gk_feature_space *space, gk_metric metric);

// The queries are the rows.
void gk_groups_link(gk_groups *groups, const gk_answers *answers);

// The first row of the row's component.
uint32_t gk_group_of(gk_groups *groups, uint32_t row);

#endif
