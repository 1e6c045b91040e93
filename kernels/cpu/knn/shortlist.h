// The rows that have passed the screen for one query's k nearest, waiting to be measured. Most are
// pruned before that, since later rows' upper bounds tighten the limit nearly as well as their
// exact distances would.
#ifndef GK_KERNELS_CPU_KNN_SHORTLIST_H
#define GK_KERNELS_CPU_KNN_SHORTLIST_H

#include "kernels/cpu/knn/neighbour_heap.h"

// The `distance` of each gk_neighbour here is in the units of the screen's scores.
typedef struct {
    gk_neighbour *waiting;
    size_t count;
    gk_neighbour *limits; // the k lowest of gk_screen_limit, as a heap
    float limit;          // the highest of those
} gk_shortlist;

static inline size_t gk_shortlist_capacity(size_t k) {
    return 2 * k + 32;
}

// `room` must hold k + gk_shortlist_capacity(k) items.
static inline gk_shortlist gk_shortlist_open(gk_neighbour *room, size_t k) {
    for (size_t at = 0; at < k; at++) {
        room[at] = (gk_neighbour){INFINITY, 0};
    }
    return (gk_shortlist){.waiting = room + k, .limits = room, .limit = INFINITY};
}

static inline void gk_shortlist_prune(gk_shortlist *list) {
    size_t kept = 0;
    for (size_t at = 0; at < list->count; at++) {
        list->waiting[kept] = list->waiting[at];
        kept += !(list->waiting[at].distance > list->limit);
    }
    list->count = kept;
}

// Returns true if the list is still nearly full after pruning. The caller must then measure its
// rows and empty it.
static inline bool gk_shortlist_add(gk_shortlist *list, size_t k, size_t row, float score,
                                    float limit) {
    if (limit < list->limit) {
        gk_heap_sink(list->limits, k, 0, (gk_neighbour){limit, 0});
        list->limit = (float)list->limits[0].distance;
    }
    list->waiting[list->count++] = (gk_neighbour){score, row};
    if (list->count < gk_shortlist_capacity(k)) {
        return false;
    }
    gk_shortlist_prune(list);
    return list->count > gk_shortlist_capacity(k) * 3 / 4;
}

#endif
