// Every back end's scores against a plain loop, bit for bit.
#include "common/memory.h"
#include "device/back_ends.h"
#include "kernels/cpu/logreg/scores.h"
#include "kernels/cuda/back_ends.h"
#include "kernels/ref/scores.h"
#include "rows/exact_sum.h"
#include "testing/card.h"

enum { MOST_ROWS = 530 };

static gk_gpu *gpu;

// Of mixed magnitudes, so that another order of additions would round differently.
static double *draw(gk_test_random *random, size_t count) {
    double *values = gk_alloc(count, sizeof *values);
    for (size_t at = 0; at < count; at++) {
        values[at] = ldexp(gk_test_normal(random), (int)gk_test_below(random, 21) - 10);
    }
    return values;
}

static void check_row(const gk_score_problem *problem, const double *values, const double *scores) {
    for (size_t score = 0; score < problem->score_count; score++) {
        const double *weights = problem->weights + score * (problem->width + 1);
        double sum = weights[problem->width];
        for (size_t at = 0; at < problem->width; at++) {
            double value = problem->shift ? (values[at] - problem->shift[at]) / problem->scale[at]
                                          : values[at];
            sum = fma(weights[at], value - problem->centre[at], sum);
        }
        GK_CHECK_THAT(gk_bits_of(scores[score]) == gk_bits_of(sum), "score %zu is %a, not %a",
                      score, scores[score], sum);
    }
}

static void check_batch(const gk_score_kernel *kernel, void *state, const gk_score_problem *problem,
                        gk_test_random *random, gk_value_type type, size_t count) {
    size_t width = problem->width;
    size_t pitch = gk_pitch_for(problem->score_count);
    double *wide = draw(random, count * width);
    void *stored = gk_alloc(count * width, gk_value_size(type));
    for (size_t at = 0; at < count * width; at++) {
        double small = fmod(wide[at], 100);
        bool is_compact = gk_value_size(type) < sizeof(float);
        gk_set_value(type, stored, at,
                     type == GK_UINT8 ? fabs(small)
                     : is_compact     ? small
                                      : wide[at]);
        wide[at] = gk_value_at(type, stored, at);
    }
    gk_rows rows = {stored, type, count, .width = width};
    double *scores = gk_alloc_zeroed(count * pitch, sizeof *scores);
    kernel->run(state, &rows, scores);
    for (size_t row = 0; row < count; row++) {
        gk_test_context("%zu features, %zu scores, row %zu of %zu", width, problem->score_count,
                        row, count);
        check_row(problem, wide + row * width, scores + row * pitch);
    }
    free(scores);
    free(stored);
    free(wide);
}

static void check_kernel(const gk_score_kernel *kernel) {
    static const size_t shapes[][2] = {{1, 1},   {3, 3},   {15, 8},  {16, 16},
                                       {17, 17}, {33, 25}, {300, 1}, {129, 200}};
    for (size_t at = 0; at < sizeof shapes / sizeof *shapes; at++) {
        gk_test_random random = {at};
        size_t width = shapes[at][0];
        double *numbers = draw(&random, 3 * width + shapes[at][1] * (width + 1));
        gk_score_problem problem = {.width = width,
                                    .score_count = shapes[at][1],
                                    .shift = at % 2 ? numbers : NULL,
                                    .scale = at % 2 ? numbers + width : NULL,
                                    .centre = numbers + 2 * width,
                                    .weights = numbers + 3 * width,
                                    .most_rows = MOST_ROWS,
                                    .gpu = gpu};
        void *state = kernel->open(&problem);
        if (GK_CHECK(state)) {
            check_batch(kernel, state, &problem, &random, GK_FLOAT64, 1);
            check_batch(kernel, state, &problem, &random, GK_FLOAT32, MOST_ROWS);
            for (gk_value_type type = 0; type < GK_VALUE_TYPES; type++) {
                check_batch(kernel, state, &problem, &random, type, 49);
            }
            kernel->close(state);
        }
        free(numbers);
    }
}

static void reference_scores_are_the_plain_loop(void) {
    check_kernel(&gk_score_ref_kernel);
}

static void cuda_scores_are_the_plain_loop(void) {
    check_kernel(&gk_score_direct_kernel);
}

int main(void) {
    GK_RUN(reference_scores_are_the_plain_loop);
    for (gk_isa isa = GK_ISA_BASELINE; isa < GK_ISA_COUNT; isa++) {
        gk_test_begin();
        if (gk_isa_usable(isa)) {
            check_kernel(&gk_score_cpu_kernels[isa]);
        } else {
            gk_test_skip("this processor lacks the instructions");
        }
        gk_test_end("%s scores are the plain loop", gk_cpu_back_end(isa)->name);
    }
    gpu = gk_gpu_start(0);
    GK_RUN_ON(gpu, cuda_scores_are_the_plain_loop);
    gk_gpu_stop(gpu);
    return gk_test_finish();
}
