// Searches of a k-d tree for one query. Each returns how many rows it measured.
#ifndef GK_KERNELS_CPU_KNN_KD_SEARCH_H
#define GK_KERNELS_CPU_KNN_KD_SEARCH_H

#include "kernels/cpu/knn/kd_tree.h"
#include "kernels/cpu/knn/top_k.h"
#include "kernels/self_join.h"

// Offers the list every row that can enter it. Its bound must be finite.
size_t gk_kd_find_nearest(const gk_kd_tree *tree, const double *query, gk_top_k *list);

// Counts the rows within the limit, and stores as many of them as there is room for.
typedef struct {
    gk_neighbour *items;
    size_t room;
    size_t count;
} gk_kd_matches;

size_t gk_kd_find_within(const gk_kd_tree *tree, const double *query, double limit,
                         gk_kd_matches *matches);

// What the searches that link rows learn for each other.
typedef struct {
    const gk_self_join *join;
    const gk_forest *forest;
    bool *is_connected[GK_MOST_TREE_LEVELS]; // for each box: its rows are known to be in one set
} gk_kd_links;

// Links query `number` of the join to every row within its limit.
size_t gk_kd_link(const gk_kd_tree *tree, const double *query, size_t number,
                  const gk_kd_links *links);

// The box of this level that a search for the query would enter first.
size_t gk_kd_locate(const gk_kd_tree *tree, const double *query, size_t level);

#endif
