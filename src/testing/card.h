// Runs a test that needs a card. Only a machine without one skips it: a card that is present but
// does not work is a failure.
#ifndef GK_TESTING_CARD_H
#define GK_TESTING_CARD_H

#include "kernels/gpu.h"
#include "testing/testing.h"

// If the card cannot be used, it skips or fails the present test and returns false.
static inline bool gk_test_has_card(gk_gpu *gpu) {
    const char *problem = gk_gpu_problem(gpu);
    if (problem) {
        gk_test_context("%s", problem);
        if (GK_CHECK(gk_gpu_is_absent(gpu))) {
            gk_test_skip(problem);
        }
    }
    return !problem;
}

#define GK_RUN_ON(gpu, test) gk_test_run_on(gpu, #test, test)

static inline void gk_test_run_on(gk_gpu *gpu, const char *name, void (*test)(void)) {
    gk_test_begin();
    if (gk_test_has_card(gpu)) {
        test();
    }
    gk_test_end("%s", name);
}

#endif
