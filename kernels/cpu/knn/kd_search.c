// Depth-first branch and bound (Fukunaga and Narendra, 1975).
#include "kernels/cpu/knn/kd_search.h"

#include "rows/simd.h"

#include <float.h>
#include <string.h>

typedef struct {
    double distance;
    uint32_t number;
    uint32_t level;
} box;

// The boxes that have yet to be entered.
typedef struct {
    box boxes[GK_MOST_TREE_LEVELS * GK_NODE_BOXES];
    size_t count;
} stack;

static size_t first_bit(unsigned bits) {
    return (size_t)__builtin_ctz(bits);
}

static size_t nearest_of(const double *distances) {
    size_t nearest = 0;
    double least = distances[0];
    _Pragma("GCC unroll 8") for (size_t at = 1; at < GK_NODE_BOXES; at++) {
        nearest += (at - nearest) & -(size_t)(distances[at] < least);
        least = distances[at] < least ? distances[at] : least;
    }
    return nearest;
}

// Stacks the node's boxes that are within the limit. The nearest will be taken first, and then the
// others from left to right.
static inline void enter_node(const gk_kd_tree *tree, size_t level, size_t node,
                              const double *query, double limit, stack *waiting) {
    double distances[GK_NODE_BOXES];
    unsigned within = gk_kd_measure_node(tree, level, node, query, limit, distances);
    if (!within) {
        return;
    }
    size_t nearest = nearest_of(distances);
    within &= ~(1U << nearest);
    size_t count = waiting->count;
    uint32_t first = (uint32_t)(node * GK_NODE_BOXES);
    _Pragma("GCC unroll 8") for (size_t at = GK_NODE_BOXES; at-- > 0;) {
        waiting->boxes[count] = (box){distances[at], first + (uint32_t)at, (uint32_t)level};
        count += within >> at & 1;
    }
    waiting->boxes[count] = (box){distances[nearest], first + (uint32_t)nearest, (uint32_t)level};
    waiting->count = count + 1;
}

static inline void enter_root(const gk_kd_tree *tree, const double *query, double limit,
                              stack *waiting) {
    waiting->count = 0;
    enter_node(tree, tree->levels - 1, 0, query, limit, waiting);
}

static inline void offer_row(const gk_kd_tree *tree, size_t leaf, size_t place, double distance,
                             gk_top_k *list) {
    gk_neighbour found = {distance, gk_kd_leaf_row(tree, leaf, place)};
    if (gk_is_nearer(found, list->bound)) {
        gk_top_k_add(list, found);
    }
}

// Puts a leaf's places roughly in the order of their distances, by counting the lower ones.
static void order_places(const double *distances, uint8_t *places) {
    int32_t keys[GK_LEAF_ROWS];
    for (size_t place = 0; place < GK_LEAF_ROWS; place++) {
        uint64_t bits = 0;
        memcpy(&bits, &distances[place], sizeof bits);
        keys[place] = (int32_t)((bits >> 32) / GK_LEAF_ROWS * GK_LEAF_ROWS + place);
    }
    gk_i32x4 ranks[GK_LEAF_ROWS / 4] = {0};
    for (size_t other = 0; other < GK_LEAF_ROWS; other++) {
        _Pragma("GCC unroll 4") for (size_t four = 0; four < GK_LEAF_ROWS / 4; four++) {
            ranks[four] -= ((const gk_i32x4 *)keys)[four] > keys[other];
        }
    }
    for (size_t place = 0; place < GK_LEAF_ROWS; place++) {
        places[ranks[place / 4][place % 4]] = (uint8_t)place;
    }
}

size_t gk_kd_find_nearest(const gk_kd_tree *tree, const double *query, gk_top_k *list) {
    gk_top_k own = *list;
    size_t measured = 0;
    stack waiting;
    enter_root(tree, query, own.bound.distance, &waiting);
    while (waiting.count > 0) {
        box next = waiting.boxes[--waiting.count];
        // A box at exactly the bound matters only if it has an earlier row. Without that test,
        // duplicates and grids would be searched whole.
        if (next.distance >= own.bound.distance &&
            (next.distance > own.bound.distance ||
             gk_kd_lowest_row(tree, next.level, next.number) > own.bound.row)) {
            continue;
        }
        if (next.level > 0) {
            enter_node(tree, next.level - 1, next.number, query, own.bound.distance, &waiting);
            continue;
        }
        double distances[GK_LEAF_ROWS];
        measured += GK_LEAF_ROWS;
        unsigned within =
            gk_kd_measure_leaf(tree, next.number, query, own.bound.distance, distances);
        // A whole leaf, as the first is, enters the list in order, with no branch to mispredict.
        if (within == (1U << GK_LEAF_ROWS) - 1 && own.k <= GK_MOST_KEPT_SORTED) {
            uint8_t places[GK_LEAF_ROWS];
            order_places(distances, places);
            for (size_t at = 0; at < GK_LEAF_ROWS; at++) {
                offer_row(tree, next.number, places[at], distances[places[at]], &own);
            }
            continue;
        }
        for (; within; within &= within - 1) {
            offer_row(tree, next.number, first_bit(within), distances[first_bit(within)], &own);
        }
    }
    *list = own;
    return measured;
}

size_t gk_kd_find_within(const gk_kd_tree *tree, const double *query, double limit,
                         gk_kd_matches *matches) {
    size_t measured = 0;
    stack waiting;
    enter_root(tree, query, limit, &waiting);
    while (waiting.count > 0) {
        box next = waiting.boxes[--waiting.count];
        if (next.level > 0) {
            enter_node(tree, next.level - 1, next.number, query, limit, &waiting);
            continue;
        }
        double distances[GK_LEAF_ROWS];
        measured += GK_LEAF_ROWS;
        unsigned within = gk_kd_measure_leaf(tree, next.number, query, limit, distances);
        for (; within; within &= within - 1, matches->count++) {
            size_t place = first_bit(within);
            if (matches->count < matches->room) {
                matches->items[matches->count] =
                    (gk_neighbour){distances[place], gk_kd_leaf_row(tree, next.number, place)};
            }
        }
    }
    return measured;
}

static bool is_in_set(const gk_kd_links *links, size_t row, uint32_t root) {
    return gk_forest_root(links->forest, (uint32_t)(links->join->first_row + row)) == root;
}

static bool is_box_in_set(const gk_kd_tree *tree, const gk_kd_links *links, size_t level,
                          size_t number, uint32_t root) {
    return __atomic_load_n(&links->is_connected[level][number], __ATOMIC_RELAXED) &&
           is_in_set(links, gk_kd_lowest_row(tree, level, number), root);
}

// Marks the leaf if all its rows are in the set, and then each box above it of which that is true.
static void mark_connected(const gk_kd_tree *tree, const gk_kd_links *links, size_t leaf,
                           uint32_t root) {
    const double *rows = gk_kd_leaf(tree, leaf) + tree->width * GK_LEAF_ROWS;
    for (size_t place = 0; place < GK_LEAF_ROWS && rows[place] < INFINITY; place++) {
        if (!is_in_set(links, gk_kd_leaf_row(tree, leaf, place), root)) {
            return;
        }
    }
    for (size_t level = 0, number = leaf; level < tree->levels; level++, number /= GK_NODE_BOXES) {
        __atomic_store_n(&links->is_connected[level][number], true, __ATOMIC_RELAXED);
        size_t first = number - number % GK_NODE_BOXES;
        for (size_t at = first; at < first + GK_NODE_BOXES && at < tree->boxes[level]; at++) {
            if (!is_box_in_set(tree, links, level, at, root)) {
                return;
            }
        }
    }
}

// A box whose rows are all in the query's set already is passed over, so a dense region costs no
// more than a sparse one.
size_t gk_kd_link(const gk_kd_tree *tree, const double *query, size_t number,
                  const gk_kd_links *links) {
    double limit = fmin(links->join->limit, DBL_MAX);
    uint32_t root = gk_forest_root(links->forest, (uint32_t)links->join->query_rows[number]);
    size_t measured = 0;
    stack waiting;
    enter_root(tree, query, limit, &waiting);
    while (waiting.count > 0) {
        box next = waiting.boxes[--waiting.count];
        if (is_box_in_set(tree, links, next.level, next.number, root)) {
            continue;
        }
        if (next.level > 0) {
            enter_node(tree, next.level - 1, next.number, query, limit, &waiting);
            continue;
        }
        double distances[GK_LEAF_ROWS];
        measured += GK_LEAF_ROWS;
        unsigned within = gk_kd_measure_leaf(tree, next.number, query, limit, distances);
        if (!within) {
            continue;
        }
        for (; within; within &= within - 1) {
            size_t row = gk_kd_leaf_row(tree, next.number, first_bit(within));
            gk_join_link(links->join, links->forest, number, row);
        }
        root = gk_forest_root(links->forest, root);
        mark_connected(tree, links, next.number, root);
    }
    return measured;
}

size_t gk_kd_locate(const gk_kd_tree *tree, const double *query, size_t level) {
    size_t number = 0;
    for (size_t at = tree->levels; at-- > level;) {
        double distances[GK_NODE_BOXES];
        gk_kd_measure_node(tree, at, number, query, DBL_MAX, distances);
        number = number * GK_NODE_BOXES + nearest_of(distances);
    }
    return number;
}
