// Running one test on every back end, or on the one that GK_KERNEL names. Those that this machine
// lacks are skipped.
#ifndef GK_TESTING_BACK_ENDS_H
#define GK_TESTING_BACK_ENDS_H

#include "kernels/cpu/simd/isa.h"
#include "kernels/gpu.h"
#include "runtime/parallel.h"
#include "testing/testing.h"

// Whether the environment variable has this value, or none.
static inline bool gk_test_selects(const char *variable, const char *value) {
    const char *wanted = getenv(variable);
    return !wanted || !wanted[0] || strcmp(wanted, value) == 0;
}

static inline void gk_test_each_isa(void (*test)(gk_isa isa), const char *claim) {
    static const size_t thread_counts[] = {1, 2, 7};
    enum { COUNTS = sizeof thread_counts / sizeof *thread_counts };
    for (gk_isa isa = GK_ISA_BASELINE; isa < GK_ISA_COUNT; isa++) {
        bool selected = gk_test_selects("GK_KERNEL", gk_isa_name(isa)) ||
                        (isa == gk_isa_best() && gk_test_selects("GK_KERNEL", "cpu"));
        for (size_t at = 0; selected && at < COUNTS; at++) {
            gk_test_begin();
            if (gk_isa_usable(isa)) {
                gk_set_thread_count(thread_counts[at]);
                test(isa);
            } else {
                gk_test_skip("this processor lacks the instructions");
            }
            gk_test_end("%s with -j %zu %s", gk_isa_name(isa), thread_counts[at], claim);
        }
    }
    gk_set_thread_count(0);
}

// The names end with NULL.
static inline void gk_test_each_cuda_kernel(const char *const *names,
                                            void (*test)(const char *name, gk_gpu *gpu),
                                            const char *claim) {
    gk_gpu *gpu = gk_gpu_start(0);
    const char *problem = gk_gpu_problem(gpu);
    for (; *names; names++) {
        if (!gk_test_selects("GK_KERNEL", *names)) {
            continue;
        }
        gk_test_begin();
        if (problem) {
            gk_test_skip(problem);
        } else if (strcmp(*names, "cuda-sm90") == 0 && !gk_gpu_is_hopper(gpu)) {
            gk_test_skip("the card is not a Hopper");
        } else {
            test(*names, gpu);
        }
        gk_test_end("%s %s", *names, claim);
    }
    gk_gpu_stop(gpu);
}

#endif
