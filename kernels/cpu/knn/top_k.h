// Keeping the k nearest of a stream of neighbours, and sorting them.
//
// A short list is kept sorted by insertion. A long one gathers up to 2k items in no order and then
// selects the nearest k, which costs a constant for each item where a heap costs log k.
#ifndef GK_KERNELS_CPU_KNN_TOP_K_H
#define GK_KERNELS_CPU_KNN_TOP_K_H

#include "kernels/knn.h"

// No two of the items may be equal. The first moves the k nearest to the front, with the k-th
// last among them.
void gk_select_nearest(gk_neighbour *items, size_t count, size_t k);
void gk_sort_neighbours(gk_neighbour *items, size_t count);

enum { GK_MOST_KEPT_SORTED = 32 };

typedef struct {
    gk_neighbour *items;
    size_t count;
    size_t k;           // 0 keeps every item
    gk_neighbour bound; // only a nearer item can be among the k nearest
} gk_top_k;

// The most items that a list with k > 0 holds at once.
static inline size_t gk_top_k_room(size_t k) {
    return k <= GK_MOST_KEPT_SORTED ? k : 2 * k;
}

// An empty list that takes no item farther than `limit`.
static inline gk_top_k gk_top_k_open(gk_neighbour *room, size_t k, double limit) {
    return (gk_top_k){room, 0, k, {limit, UINT64_MAX}};
}

// Drops all but the k nearest, and tightens the bound to match.
static inline void gk_top_k_trim(gk_top_k *list) {
    if (list->k > GK_MOST_KEPT_SORTED && list->count >= list->k) {
        gk_select_nearest(list->items, list->count, list->k);
        list->count = list->k;
        list->bound = list->items[list->k - 1];
    }
}

// Puts an item in its place among `count` sorted ones, moving the farther ones up by one.
static inline void gk_insert_neighbour(gk_neighbour *items, size_t count, gk_neighbour item) {
    for (; count > 0 && gk_is_nearer(item, items[count - 1]); count--) {
        items[count] = items[count - 1];
    }
    items[count] = item;
}

// For an item that is nearer than the bound.
static inline void gk_top_k_add(gk_top_k *list, gk_neighbour item) {
    if (list->k == 0 || list->k > GK_MOST_KEPT_SORTED) {
        list->items[list->count++] = item;
        if (list->count == 2 * list->k) {
            gk_top_k_trim(list);
        }
        return;
    }
    list->count += list->count < list->k;
    gk_insert_neighbour(list->items, list->count - 1, item);
    if (list->count == list->k) {
        list->bound = list->items[list->k - 1];
    }
}

// Leaves the k nearest in order. A few more cost less to sort than to select from.
static inline void gk_top_k_finish(gk_top_k *list) {
    if (list->k > GK_MOST_KEPT_SORTED) {
        if (list->count > list->k + list->k / 3) {
            gk_top_k_trim(list);
        }
        gk_sort_neighbours(list->items, list->count);
        list->count = list->count < list->k ? list->count : list->k;
    }
}

#endif
