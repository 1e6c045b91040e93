// The reference k-means back end: the definition of every pass, written for reading.
#ifndef GK_KERNELS_REF_KMEANS_H
#define GK_KERNELS_REF_KMEANS_H

#include "kernels/kmeans.h"

GK_BEGIN_C

extern const gk_kmeans_kernel gk_kmeans_ref_kernel;

// The centroid nearest to `values`, the lower on a tie.
gk_cluster gk_ref_nearest(const double *values, const double *centroids, size_t k, size_t width,
                          double *squared);

// One cluster's part of `update`; returns the squared shift. Limb i of column j's sum is at
// value_sums[i * stride + j]. `scratch` has room for a row.
double gk_ref_move_centroid(const gk_kmeans_problem *problem, const int64_t *value_sums,
                            size_t stride, const int64_t *weight_sum, double *centroid,
                            double *scratch);

GK_END_C

#endif
