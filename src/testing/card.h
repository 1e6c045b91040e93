// Runs a test that needs a card, or skips it with the reason.
#ifndef GK_TESTING_CARD_H
#define GK_TESTING_CARD_H

#include "kernels/gpu.h"
#include "testing/testing.h"

#define GK_RUN_ON(gpu, test) gk_test_run_on(gpu, #test, test)

static inline void gk_test_run_on(gk_gpu *gpu, const char *name, void (*test)(void)) {
    gk_test_begin();
    if (gk_gpu_problem(gpu)) {
        gk_test_skip(gk_gpu_problem(gpu));
    } else {
        test();
    }
    gk_test_end("%s", name);
}

#endif
