// The CPU back ends of kernels/minibatch.h: the reference code, with vector loops for its products.
#ifndef GK_KERNELS_CPU_KMEANS_MINIBATCH_LOOPS_H
#define GK_KERNELS_CPU_KMEANS_MINIBATCH_LOOPS_H

#include "kernels/cpu/simd/isa.h"
#include "kernels/ref/minibatch.h"

extern const gk_minibatch_kernel gk_minibatch_cpu_kernels[GK_ISA_COUNT];

extern const gk_minibatch_loops gk_minibatch_baseline_loops;
extern const gk_minibatch_loops gk_minibatch_avx2_loops;
extern const gk_minibatch_loops gk_minibatch_vnni_loops;

#endif
