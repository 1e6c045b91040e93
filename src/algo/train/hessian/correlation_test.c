#include "algo/train/hessian/correlation.h"

#include "common/memory.h"
#include "testing/testing.h"

enum { ROWS = 6000, SAMPLE_ROWS = 2000 };

// The last column is the first plus `own` of a noise, so the least eigenvalue is about own^2 / 2.
static bool finds_uncorrelated(size_t width, double own, double root) {
    gk_test_random random = {width};
    size_t pitch = gk_pitch_for(width + 1);
    double *values = gk_alloc(ROWS, width * sizeof *values);
    double *columns = gk_alloc_zeroed(3 * pitch, sizeof *columns);
    for (size_t at = 0; at < ROWS * width; at++) {
        double noise = gk_test_normal(&random);
        bool is_last = at % width == width - 1;
        values[at] = is_last ? sqrt(1 - own * own) * values[at + 1 - width] + own * noise : noise;
    }
    gk_train_problem problem = {
        .data = {.rows = {.values = values, .type = GK_FLOAT64, .count = ROWS, .width = width},
                 .centre = columns,
                 .classes = 2},
        .pitch = pitch,
        .total_weight = ROWS,
        .deviations = columns + pitch,
        .units = columns + pitch,
        .roots = columns + 2 * pitch};
    for (size_t column = 0; column <= width; column++) {
        problem.units[column] = 1;
        problem.roots[column] = column < width ? root : 0;
    }
    bool is_uncorrelated = gk_columns_are_uncorrelated(&problem, SAMPLE_ROWS);
    free(values);
    free(columns);
    return is_uncorrelated;
}

static void one_similar_pair_counts_unless_the_penalty_drowns_it(void) {
    static const size_t widths[] = {2, 7, 50, 400};
    for (size_t at = 0; at < sizeof widths / sizeof *widths; at++) {
        gk_test_context("%zu columns", widths[at]);
        GK_CHECK(finds_uncorrelated(widths[at], 1, 0));
        GK_CHECK(finds_uncorrelated(widths[at], 0.8, 0));
        GK_CHECK(!finds_uncorrelated(widths[at], 0.3, 0));
        GK_CHECK(!finds_uncorrelated(widths[at], 0, 1));
        GK_CHECK(finds_uncorrelated(widths[at], 0, 100));
    }
}

int main(void) {
    GK_RUN(one_similar_pair_counts_unless_the_penalty_drowns_it);
    return gk_test_finish();
}
