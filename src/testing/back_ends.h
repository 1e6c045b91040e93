// Running one test on every back end, or on the one that GK_KERNEL names. Those that this machine
// lacks are skipped.
#ifndef GK_TESTING_BACK_ENDS_H
#define GK_TESTING_BACK_ENDS_H

#include "device/back_ends.h"
#include "runtime/parallel.h"
#include "testing/card.h"
#include "testing/testing.h"

// Whether the environment variable has this value, or none.
static inline bool gk_test_selects(const char *variable, const char *value) {
    const char *wanted = getenv(variable);
    return !wanted || !wanted[0] || strcmp(wanted, value) == 0;
}

// `gpu` is NULL for a back end of the CPU.
typedef void gk_back_end_test(const gk_back_end *back_end, gk_gpu *gpu);

static inline bool gk_test_selects_back_end(const gk_back_end *back_end) {
    const char *wanted = getenv("GK_KERNEL");
    return !wanted || !wanted[0] || gk_back_end_named(wanted) == back_end;
}

// With each number of threads, or the one in GK_TEST_THREADS.
static inline void gk_test_each_isa(gk_back_end_test *test, const char *claim) {
    static const char *const thread_counts[] = {"1", "2", "7"};
    enum { COUNTS = sizeof thread_counts / sizeof *thread_counts };
    for (gk_isa isa = GK_ISA_BASELINE; isa < GK_ISA_COUNT; isa++) {
        const gk_back_end *back_end = gk_cpu_back_end(isa);
        for (size_t at = 0; gk_test_selects_back_end(back_end) && at < COUNTS; at++) {
            if (!gk_test_selects("GK_TEST_THREADS", thread_counts[at])) {
                continue;
            }
            gk_test_begin();
            if (gk_isa_usable(isa)) {
                gk_set_thread_count(strtoul(thread_counts[at], NULL, 10));
                test(back_end, NULL);
            } else {
                gk_test_skip("this processor lacks the instructions");
            }
            gk_test_end("%s with -j %s %s", back_end->name, thread_counts[at], claim);
        }
    }
    gk_set_thread_count(0);
}

static inline void gk_test_each_cuda_kernel(gk_job_kind job, gk_back_end_test *test,
                                            const char *claim) {
    gk_gpu *gpu = gk_gpu_start(0);
    for (const gk_back_end *each = gk_back_ends; each->name; each++) {
        if (!gk_back_end_is_on_card(each) || !gk_back_end_does(each, job) ||
            !gk_test_selects_back_end(each)) {
            continue;
        }
        gk_test_begin();
        if (gk_test_has_card(gpu)) {
            if (gk_back_end_runs_on(each, gpu)) {
                test(each, gpu);
            } else {
                gk_test_skip("the card is not a Hopper");
            }
        }
        gk_test_end("%s %s", each->name, claim);
    }
    gk_gpu_stop(gpu);
}

#endif
