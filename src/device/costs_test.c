// What --device auto expects of cards that differ in their float64 and tensor-core rates.
#include "device/costs.h"
#include "testing/testing.h"

#include <math.h>

// From NVIDIA's data sheets.
static const gk_gpu_rates a100 = {.float16 = 3.12e14, .float64 = 9.7e12, .memory = 1.555e12};
static const gk_gpu_rates t4 = {.float16 = 6.5e13, .float64 = 2.5e11, .memory = 3.2e11};

static void no_job_is_faster_than_the_card_is_on_paper(void) {
    GK_CHECK(gk_gpu_compute_seconds((gk_job_cost){.float16 = 6.5e13}, t4) >= 1);
    GK_CHECK(gk_gpu_compute_seconds((gk_job_cost){.float64 = 2.5e11}, t4) >= 1);
    GK_CHECK(gk_gpu_compute_seconds((gk_job_cost){.memory = 3.2e11}, t4) >= 1);
}

static double slowdown_on_t4(gk_job_cost cost) {
    return gk_gpu_compute_seconds(cost, t4) / gk_gpu_compute_seconds(cost, a100);
}

static void only_float64_work_pays_for_a_poor_float64_ratio(void) {
    GK_CHECK(fabs(slowdown_on_t4((gk_job_cost){.float64 = 1e13, .memory = 1e9}) - 38.8) < 0.1);
    GK_CHECK(fabs(slowdown_on_t4((gk_job_cost){.float16 = 1e13, .memory = 1e9}) - 4.8) < 0.1);
}

static void a_card_that_has_not_started_is_taken_to_be_fast_but_not_free(void) {
    gk_job_cost cost = {.float16 = 1e13, .float64 = 1e13, .memory = 1e9};
    double seconds = gk_gpu_compute_seconds(cost, (gk_gpu_rates){0});
    GK_CHECK(seconds > 0 && seconds < gk_gpu_compute_seconds(cost, a100));
}

int main(void) {
    GK_RUN(no_job_is_faster_than_the_card_is_on_paper);
    GK_RUN(only_float64_work_pays_for_a_poor_float64_ratio);
    GK_RUN(a_card_that_has_not_started_is_taken_to_be_fast_but_not_free);
    return gk_test_finish();
}
