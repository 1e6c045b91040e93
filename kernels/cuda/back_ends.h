// The operations of the CUDA back ends. In a build without CUDA the tables are empty, and no card
// is ever usable.
#ifndef GK_KERNELS_CUDA_BACK_ENDS_H
#define GK_KERNELS_CUDA_BACK_ENDS_H

#include "kernels/design.h"
#include "kernels/kmeans.h"
#include "kernels/knn.h"
#include "kernels/logreg.h"
#include "kernels/scores.h"

GK_BEGIN_C

// One fused pass that keeps each row in registers or shared memory. For k-means it takes at most
// GK_NARROW_WIDTH columns, and for training few classes and rows that are not very wide.
extern const gk_kmeans_kernel gk_kmeans_narrow_kernel;
extern const gk_logreg_kernel gk_logreg_narrow_kernel;

// The same with TF32 products until training nears the optimum; for three classes or more.
extern const gk_logreg_kernel gk_logreg_tf32_kernel;

// Float16 products by Hopper's wgmma, or by mma.sync on any tensor cores. A search uses float64
// alone for a batch of a few queries and for GK_MANHATTAN. Training needs three classes or more.
extern const gk_kmeans_kernel gk_kmeans_sm90_kernel, gk_kmeans_mma_kernel;
extern const gk_knn_kernel gk_knn_sm90_kernel, gk_knn_mma_kernel;
extern const gk_logreg_kernel gk_logreg_sm90_kernel, gk_logreg_mma_kernel;

// Float64 throughout, for any shape.
extern const gk_kmeans_kernel gk_kmeans_direct_kernel;
extern const gk_knn_kernel gk_knn_direct_kernel;
extern const gk_logreg_kernel gk_logreg_direct_kernel;
extern const gk_score_kernel gk_score_direct_kernel;
extern const gk_design_kernel gk_design_direct_kernel; // for dense rows and sparse ones

GK_END_C

#endif
