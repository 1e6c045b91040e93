// How the metrics that users ask for map onto the three measures that kernels compute.
#ifndef GK_ALGO_KNN_METRIC_H
#define GK_ALGO_KNN_METRIC_H

#include "algo/knn/neighbour_lists.h"
#include "algo/knn/sphere.h"
#include "model/feature_space.h"

// Under the cosine metric a zero vector is at distance 1 from every row. This is that distance as
// the kernels would give it, which is twice as much.
#define GK_ZERO_VECTOR_DISTANCE 2.0

static inline gk_measure gk_measure_of(gk_metric metric) {
    return metric == GK_DOT ? GK_NEGATED_DOT : metric == GK_CITY_BLOCK ? GK_MANHATTAN : GK_SQUARED;
}

// Converts a kernel's value to the metric's distance. It never decreases as the value grows, but
// two values may round to one distance, so neighbours are ordered by the kernel's value.
double gk_reported_distance(const gk_search_options *options, double value);

// The largest value of a kernel whose reported distance is within the radius.
double gk_kernel_limit(const gk_search_options *options);

// Products of very small values underflow, which would make different rows look equal. If the
// space has such values, this multiplies all its rows by a power of two, which is exact, and
// returns the exponent for gk_search_options. Otherwise it returns 0.
int gk_magnify_tiny_values(gk_feature_space *space, gk_metric metric);

// The space in which the haversine metric searches a reference of places.
gk_feature_space gk_sphere_space_of(const gk_rows *degrees, const gk_search_options *options);

#endif
