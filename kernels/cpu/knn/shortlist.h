// The rows that have passed the screen for one query's k nearest, waiting to be measured. Most are
// pruned before that, since later rows' upper bounds tighten the limit nearly as well as their
// exact distances would.
#ifndef GK_KERNELS_CPU_KNN_SHORTLIST_H
#define GK_KERNELS_CPU_KNN_SHORTLIST_H

#include "kernels/cpu/knn/top_k.h"

// The `distance` of each gk_neighbour here is in the units of the screen's scores.
typedef struct {
    gk_neighbour *waiting;
    size_t count;
    gk_top_k limits; // the k lowest of gk_screen_limit
} gk_shortlist;

static inline size_t gk_shortlist_capacity(size_t k) {
    return 2 * k + 32;
}

// How many items gk_shortlist_open needs.
static inline size_t gk_shortlist_room(size_t k) {
    return gk_top_k_room(k) + gk_shortlist_capacity(k);
}

static inline gk_shortlist gk_shortlist_open(gk_neighbour *room, size_t k) {
    return (gk_shortlist){room + gk_top_k_room(k), 0, gk_top_k_open(room, k, INFINITY)};
}

// A row with a higher score is farther than k others.
static inline float gk_shortlist_limit(const gk_shortlist *list) {
    return (float)list->limits.bound.distance;
}

static inline void gk_shortlist_prune(gk_shortlist *list) {
    gk_top_k_trim(&list->limits);
    size_t kept = 0;
    for (size_t at = 0; at < list->count; at++) {
        list->waiting[kept] = list->waiting[at];
        kept += !(list->waiting[at].distance > list->limits.bound.distance);
    }
    list->count = kept;
}

// Returns true if the list is still nearly full after pruning. The caller must then measure its
// rows and empty it.
static inline bool gk_shortlist_add(gk_shortlist *list, size_t row, float score, float limit) {
    if (limit < list->limits.bound.distance) {
        gk_top_k_add(&list->limits, (gk_neighbour){limit, row});
    }
    list->waiting[list->count++] = (gk_neighbour){score, row};
    size_t capacity = gk_shortlist_capacity(list->limits.k);
    if (list->count < capacity) {
        return false;
    }
    gk_shortlist_prune(list);
    return list->count > capacity * 3 / 4;
}

#endif
