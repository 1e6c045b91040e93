// The definition of a distance, which every back end reproduces bit for bit.
//
// Column j is added to lane j % 16, in rising order, and the lanes are then folded in halves. That
// is half a warp, two AVX-512 registers or four AVX2 registers. Columns of zeros change nothing, so
// a kernel may pad.
#ifndef GK_KERNELS_REF_DISTANCE_H
#define GK_KERNELS_REF_DISTANCE_H

#include "common/portable.h"

#include <math.h>
#include <stddef.h>

enum { GK_LANES = 16 };

// What the kernels minimise. Euclidean and cosine distances are both functions of GK_SQUARED.
typedef enum { GK_SQUARED, GK_NEGATED_DOT, GK_MANHATTAN } gk_measure;

GK_INLINE double gk_lane_step(gk_measure measure, double lane, double a, double b) {
    if (measure == GK_NEGATED_DOT) {
        return fma(-a, b, lane);
    }
    double difference = a - b;
    return measure == GK_SQUARED ? fma(difference, difference, lane) : lane + fabs(difference);
}

// Adding zero turns the -0 of an underflowed dot product into the 0 that padding would give.
GK_INLINE double gk_fold_lanes(double *lanes) {
    for (int half = GK_LANES / 2; half > 0; half /= 2) {
        for (int lane = 0; lane < half; lane++) {
            lanes[lane] += lanes[lane + half];
        }
    }
    return lanes[0] + 0.0;
}

GK_INLINE double gk_distance(gk_measure measure, const double *a, const double *b, size_t width) {
    double lanes[GK_LANES] = {0};
    for (size_t column = 0; column < width; column++) {
        double *lane = &lanes[column % GK_LANES];
        *lane = gk_lane_step(measure, *lane, a[column], b[column]);
    }
    return gk_fold_lanes(lanes);
}

#endif
