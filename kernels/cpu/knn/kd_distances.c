// gk_distance for four rows or boxes at a time, one to each lane of a vector. With at most one term
// in each of the definition's lanes, its fused multiply-add is a plain product.
#include "kernels/cpu/knn/kd_tree.h"

#include "rows/simd.h"

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

// `lanes` is a power of two, and at least the width. The definition's further lanes hold zeros,
// which change nothing.
INLINE unsigned measure_in_lanes(bool are_boxes, gk_measure measure, size_t lanes, size_t width,
                                 const double *values, const double *query, double limit,
                                 double *distances) {
    size_t count = are_boxes ? GK_NODE_BOXES : GK_LEAF_ROWS;
    gk_i64x4 within = {0};
    UNROLLED for (size_t first = 0; first < count; first += 4) {
        gk_f64x4 terms[GK_LANES] = {0};
        UNROLLED for (size_t column = 0; column < lanes; column++) {
            if (column >= width) {
                continue;
            }
            gk_f64x4 gap = *(const gk_f64x4 *)(values + column * count + first) - query[column];
            if (are_boxes) { // the query is below the box, or above it, or neither
                gk_f64x4 above =
                    query[column] - *(const gk_f64x4 *)(values + (width + column) * count + first);
                gap = (gk_f64x4)(((gk_i64x4)gap & (gap > 0)) | ((gk_i64x4)above & (above > 0)));
            }
            terms[column] = measure == GK_SQUARED ? (gk_f64x4)(gap * gap)
                                                  : (gk_f64x4)((gk_i64x4)gap & INT64_MAX);
        }
        UNROLLED for (size_t half = lanes / 2; half > 0; half /= 2) {
            UNROLLED for (size_t lane = 0; lane < half; lane++) {
                terms[lane] += terms[lane + half];
            }
        }
        *(gk_f64x4 *)(distances + first) = terms[0];
        within |= (terms[0] <= limit) & ((gk_i64x4){1, 2, 4, 8} << first);
    }
    return (unsigned)(within[0] | within[1] | within[2] | within[3]);
}

// Each call with constants becomes a loop of its own, which is held in registers.
INLINE unsigned measure(bool are_boxes, const gk_kd_tree *tree, const double *values,
                        const double *query, double limit, double *distances) {
#define MEASURE(measure, lanes, width)                                                             \
    measure_in_lanes(are_boxes, measure, lanes, width, values, query, limit, distances)
    size_t width = tree->width;
    if (tree->measure == GK_MANHATTAN) {
        return width <= 4 ? MEASURE(GK_MANHATTAN, 4, width) : MEASURE(GK_MANHATTAN, 16, width);
    }
    return width == 2   ? MEASURE(GK_SQUARED, 2, 2)
           : width == 3 ? MEASURE(GK_SQUARED, 4, 3)
           : width <= 8 ? MEASURE(GK_SQUARED, 8, width)
                        : MEASURE(GK_SQUARED, 16, width);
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
