// Disjoint sets of rows that any number of threads may merge at once: union-find with path halving
// and compare-and-swap (Anderson and Woll, 1991).
//
// Each row's parent is an earlier row of its set, or the row itself for a root. So a set's root is
// always its first row, in whatever order the links were made.
#ifndef GK_KERNELS_FOREST_H
#define GK_KERNELS_FOREST_H

#include <stdint.h>

typedef struct gk_forest {
    uint32_t *parents;
} gk_forest;

static inline uint32_t gk_forest_root(const gk_forest *forest, uint32_t row) {
    uint32_t *parents = forest->parents;
    for (;;) {
        uint32_t parent = __atomic_load_n(&parents[row], __ATOMIC_RELAXED);
        uint32_t grandparent = __atomic_load_n(&parents[parent], __ATOMIC_RELAXED);
        if (parent == grandparent) {
            return parent;
        }
        __atomic_store_n(&parents[row], grandparent, __ATOMIC_RELAXED);
        row = grandparent;
    }
}

// Merges the two rows' sets, and returns the root.
static inline uint32_t gk_forest_link(const gk_forest *forest, uint32_t a, uint32_t b) {
    for (;;) {
        a = gk_forest_root(forest, a);
        b = gk_forest_root(forest, b);
        uint32_t first = a < b ? a : b;
        uint32_t second = a < b ? b : a;
        if (a == b || __atomic_compare_exchange_n(&forest->parents[second], &second, first, 0,
                                                  __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
            return first;
        }
    }
}

#endif
