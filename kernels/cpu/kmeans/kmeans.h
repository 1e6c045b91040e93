// The threaded, vectorised k-means back end.
#ifndef GK_KERNELS_CPU_KMEANS_KMEANS_H
#define GK_KERNELS_CPU_KMEANS_KMEANS_H

#include "kernels/cpu/simd/isa.h"
#include "kernels/kmeans.h"

GK_BEGIN_C

// One for each instruction set. Only those that are usable may be opened.
extern const gk_kmeans_kernel gk_kmeans_cpu_kernels[GK_ISA_COUNT];

GK_END_C

#endif
