// A k-d tree (Bentley, 1975; Friedman, Bentley and Finkel, 1977) laid out for vector instructions.
//
// The rows are ordered by median splits on the widest column, and then cut into leaves. Three
// levels of splits make one node, which holds the bounding boxes of its eight children side by
// side. Box i of a level covers boxes 8i to 8i + 7 of the level below, and box i of level 0 covers
// leaf i, so there are no pointers.
#ifndef GK_KERNELS_CPU_KNN_KD_TREE_H
#define GK_KERNELS_CPU_KNN_KD_TREE_H

#include "kernels/knn.h"

enum {
    GK_MOST_TREE_WIDTH = GK_LANES, // so that each lane of gk_distance has a single term
    GK_LEAF_ROWS = 16,
    GK_NODE_BOXES = 8,
    GK_MOST_TREE_LEVELS = 11, // for fewer than 2^32 leaves
};

// Row numbers are held as doubles, like one more column. The last leaf and the last node of each
// level are padded with points and boxes that are infinitely far from everything.
typedef struct {
    size_t width;
    gk_measure measure; // not GK_NEGATED_DOT
    double *leaves;     // each is its first columns, then its second, ..., then its row numbers
    size_t levels;      // the last has a single node, the root
    size_t boxes[GK_MOST_TREE_LEVELS];
    double *nodes[GK_MOST_TREE_LEVELS]; // each is the boxes' lows, highs and lowest row numbers
} gk_kd_tree;

// On all threads.
gk_kd_tree gk_kd_tree_build(const gk_rows *rows, gk_measure measure);
void gk_kd_tree_free(gk_kd_tree *tree);

// The memory that it takes for each row.
static inline size_t gk_kd_tree_row_bytes(size_t width) {
    return (width + 1) * sizeof(double) + (2 * width + 1) * sizeof(double) / (GK_LEAF_ROWS - 2) + 1;
}

static inline double *gk_kd_leaf(const gk_kd_tree *tree, size_t leaf) {
    return tree->leaves + leaf * (tree->width + 1) * GK_LEAF_ROWS;
}

static inline double *gk_kd_node(const gk_kd_tree *tree, size_t level, size_t node) {
    return tree->nodes[level] + node * (2 * tree->width + 1) * GK_NODE_BOXES;
}

static inline size_t gk_kd_leaf_row(const gk_kd_tree *tree, size_t leaf, size_t place) {
    return (size_t)(int64_t)gk_kd_leaf(tree, leaf)[tree->width * GK_LEAF_ROWS + place];
}

static inline size_t gk_kd_lowest_row(const gk_kd_tree *tree, size_t level, size_t box) {
    const double *node = gk_kd_node(tree, level, box / GK_NODE_BOXES);
    return (size_t)(int64_t)node[2 * tree->width * GK_NODE_BOXES + box % GK_NODE_BOXES];
}

// These give the distances from the query to a leaf's rows or a node's boxes, and return a bit for
// each that is at most `limit`, which must be finite.
//
// A row's distance has the bits of gk_distance. A box's is computed by the same operations on
// differences that are no larger, and rounding keeps order, so it is never above that of a row in
// the box. Pruning therefore needs no allowance for error.
unsigned gk_kd_measure_leaf(const gk_kd_tree *tree, size_t leaf, const double *query, double limit,
                            double distances[GK_LEAF_ROWS]);
unsigned gk_kd_measure_node(const gk_kd_tree *tree, size_t level, size_t node, const double *query,
                            double limit, double distances[GK_NODE_BOXES]);

#endif
