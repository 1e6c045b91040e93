#include "kernels/cpu/kmeans/minibatch/loops.h"

static const gk_minibatch_loops *loops_for(gk_isa isa) {
#ifdef __x86_64__
    if (isa >= GK_ISA_AVX512 && __builtin_cpu_supports("avx512vnni")) {
        return &gk_minibatch_vnni_loops;
    }
    if (isa >= GK_ISA_AVX2) {
        return &gk_minibatch_avx2_loops;
    }
#endif
    (void)isa;
    return &gk_minibatch_baseline_loops;
}

#define OPEN(isa, ...)                                                                             \
    static void *open_##isa(const gk_minibatch_problem *problem) {                                 \
        return gk_minibatch_open_on_host(problem, loops_for(isa));                                 \
    }
GK_EACH_ISA(OPEN)

#define KERNEL(isa, ...) GK_MINIBATCH_ON_HOST(open_##isa),
const gk_minibatch_kernel gk_minibatch_cpu_kernels[GK_ISA_COUNT] = {GK_EACH_ISA(KERNEL)};
