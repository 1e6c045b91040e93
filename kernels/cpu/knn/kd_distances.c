// gk_distance for four rows or boxes at a time, one to each lane of a vector. With at most one term
// in each of the definition's lanes, its fused multiply-add is a plain product.
#include "kernels/cpu/knn/kd_tree.h"

#include "rows/simd.h"

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

// The definition's lanes from `width` on hold zeros, so adding them is left out.
INLINE unsigned measure_columns(bool are_boxes, gk_measure measure, size_t width,
                                const double *values, const double *query, double limit,
                                double *distances) {
    size_t count = are_boxes ? GK_NODE_BOXES : GK_LEAF_ROWS;
    gk_i64x4 within = {0};
    gk_i64x4 bits = {1, 2, 4, 8};
    for (size_t first = 0; first < count; first += 4, bits <<= 4) {
        gk_f64x4 terms[GK_LANES];
        UNROLLED for (size_t column = 0; column < width; column++) {
            const double *lows = values + column * count + first;
            gk_f64x4 gap = *(const gk_f64x4 *)lows - query[column];
            if (are_boxes) { // the query is below the box, or above it, or neither
                gk_f64x4 above = query[column] - *(const gk_f64x4 *)(lows + width * count);
                gap = (gk_f64x4)(((gk_i64x4)gap & (gap > 0)) | ((gk_i64x4)above & (above > 0)));
            }
            terms[column] = measure == GK_SQUARED ? (gk_f64x4)(gap * gap)
                                                  : (gk_f64x4)((gk_i64x4)gap & INT64_MAX);
        }
        UNROLLED for (size_t step = 1; step <= 4; step++) {
            size_t half = GK_LANES >> step;
            UNROLLED for (size_t lane = 0; lane < GK_LANES / 2; lane++) {
                if (lane < half && lane + half < width) {
                    terms[lane] += terms[lane + half];
                }
            }
        }
        *(gk_f64x4 *)(distances + first) = terms[0];
        within |= (terms[0] <= limit) & bits;
    }
    return (unsigned)(within[0] | within[1] | within[2] | within[3]);
}

// With a constant width, the terms stay in registers.
INLINE unsigned measure(bool are_boxes, const gk_kd_tree *tree, const double *values,
                        const double *query, double limit, double *distances) {
#define WIDTH(width)                                                                               \
    case width:                                                                                    \
        return tree->measure == GK_SQUARED ? measure_columns(are_boxes, GK_SQUARED, width, values, \
                                                             query, limit, distances)              \
                                           : measure_columns(are_boxes, GK_MANHATTAN, width,       \
                                                             values, query, limit, distances);
#define FOUR_WIDTHS(last) WIDTH((last)-3) WIDTH((last)-2) WIDTH((last)-1) WIDTH(last)
    switch (tree->width) {
        FOUR_WIDTHS(4)
        FOUR_WIDTHS(8)
        FOUR_WIDTHS(12) FOUR_WIDTHS(GK_MOST_TREE_WIDTH) default : __builtin_unreachable();
    }
}

GK_ALSO_FOR("avx2")
unsigned gk_kd_measure_leaf(const gk_kd_tree *tree, size_t leaf, const double *query, double limit,
                            double distances[GK_LEAF_ROWS]) {
    return measure(false, tree, gk_kd_leaf(tree, leaf), query, limit, distances);
}

GK_ALSO_FOR("avx2")
unsigned gk_kd_measure_node(const gk_kd_tree *tree, size_t level, size_t node, const double *query,
                            double limit, double distances[GK_NODE_BOXES]) {
    return measure(true, tree, gk_kd_node(tree, level, node), query, limit, distances);
}
