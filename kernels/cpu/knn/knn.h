// The threaded, vectorised neighbour search.
#ifndef GK_KERNELS_CPU_KNN_KNN_H
#define GK_KERNELS_CPU_KNN_KNN_H

#include "kernels/cpu/simd/isa.h"
#include "kernels/knn.h"

GK_BEGIN_C

// For an instruction set that is usable.
const gk_knn_kernel *gk_knn_cpu_kernel(gk_isa isa);

GK_END_C

#endif
