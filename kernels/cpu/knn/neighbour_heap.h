// Selecting and sorting neighbours with a binary max-heap (Williams, 1964; Floyd, 1964).
#ifndef GK_KERNELS_CPU_KNN_NEIGHBOUR_HEAP_H
#define GK_KERNELS_CPU_KNN_NEIGHBOUR_HEAP_H

#include "kernels/knn.h"

// Replaces heap[at] with `item`, and sifts it down.
static inline void gk_heap_sink(gk_neighbour *heap, size_t count, size_t at, gk_neighbour item) {
    for (size_t child = 2 * at + 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && gk_is_nearer(heap[child], heap[child + 1]);
        if (!gk_is_nearer(item, heap[child])) {
            break;
        }
        heap[at] = heap[child];
    }
    heap[at] = item;
}

static inline void gk_heap_build(gk_neighbour *items, size_t count) {
    for (size_t at = count / 2; at-- > 0;) {
        gk_heap_sink(items, count, at, items[at]);
    }
}

// Heapsort, nearest first.
static inline void gk_sort_neighbours(gk_neighbour *items, size_t count) {
    gk_heap_build(items, count);
    for (; count > 1; count--) {
        gk_neighbour farthest = items[0];
        gk_heap_sink(items, count - 1, 0, items[count - 1]);
        items[count - 1] = farthest;
    }
}

#endif
