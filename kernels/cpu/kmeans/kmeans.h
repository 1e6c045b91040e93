// The threaded, vectorised k-means back end.
#ifndef GK_KERNELS_CPU_KMEANS_KMEANS_H
#define GK_KERNELS_CPU_KMEANS_KMEANS_H

#include "kernels/cpu/simd/isa.h"
#include "kernels/kmeans.h"

GK_BEGIN_C

// For an instruction set that is usable.
const gk_kmeans_kernel *gk_kmeans_cpu_kernel(gk_isa isa);

GK_END_C

#endif
