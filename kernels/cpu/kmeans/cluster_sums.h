// Each cluster's exact sums, kept up to date by moving only the rows whose labels changed.
#ifndef GK_KERNELS_CPU_KMEANS_CLUSTER_SUMS_H
#define GK_KERNELS_CPU_KMEANS_CLUSTER_SUMS_H

#include "kernels/cpu/simd/ops.h"
#include "kernels/kmeans.h"

// Threads never add to the same limb. Either each takes a share of the rows and has a replica of
// the sums or, where replicas would be large beside the rows, each owns some of the clusters.
typedef struct {
    const gk_kmeans_problem *problem;
    const gk_cpu_ops *ops;
    size_t replicas;
    size_t owners;
    gk_digit_rows digit_rows;
    double *rounders;   // those of the values' limbs, then those of the weight's
    size_t record_size; // a cluster's limbs: the values', then the weight's
    int64_t *records;   // [replica][cluster]
    gk_cluster *labels; // as summed
} gk_cluster_sums;

gk_cluster_sums gk_cluster_sums_open(const gk_kmeans_problem *problem, const gk_cpu_ops *ops);
void gk_cluster_sums_close(gk_cluster_sums *sums);

// The `accumulate`, `add_sums` and `update` of gk_kmeans_kernel.
size_t gk_cluster_sums_follow(gk_cluster_sums *sums, const gk_cluster *labels,
                              double *cluster_weights);
void gk_cluster_sums_add_to(const gk_cluster_sums *sums, int64_t *records);
void gk_cluster_sums_move_centroids(const gk_cluster_sums *sums, double *centroids,
                                    double *squared_shifts);

#endif
