// The vectorised residuals against the plain ones, which use the C library's functions.
#include "kernels/cpu/logreg/residuals.h"

#include "kernels/design.h"
#include "testing/testing.h"

enum { ROWS = 7, MOST_LANES = 12 };

static void check_close(double given, double expected) {
    GK_CHECK_NEAR(given, expected, 4e-15 * fabs(expected) + 1e-300);
}

// Whole scores tie often, and large ones leave probabilities that only their own digits can show.
static void residuals_keep_their_digits_at_any_size(void) {
    static const double sizes[] = {0, 1e-9, 0.3, 1, 5, 40, 300, 1e30};
    gk_test_random random = {1};
    for (size_t trial = 0; trial < 4000; trial++) {
        size_t classes = 2 + gk_test_below(&random, trial % 2 ? 1 : MOST_LANES - 1);
        size_t scores = gk_score_count(classes);
        size_t lanes = gk_lanes_for(scores);
        size_t rows = 1 + gk_test_below(&random, ROWS);
        double size = sizes[gk_test_below(&random, sizeof sizes / sizeof *sizes)];
        double given[ROWS * MOST_LANES] = {0};
        double expected[ROWS * MOST_LANES] = {0};
        uint32_t labels[ROWS];
        double weights[ROWS];
        gk_fit sum = {0};
        for (size_t row = 0; row < rows; row++) {
            for (size_t at = row * lanes; at < row * lanes + scores; at++) {
                double score = size * gk_test_normal(&random);
                given[at] = expected[at] = trial % 3 ? score : round(score);
            }
            labels[row] = (uint32_t)gk_test_below(&random, classes);
            weights[row] = 0.7 * (double)gk_test_below(&random, 4);
            gk_fit_add(&sum,
                       gk_residuals(expected + row * lanes, classes, labels[row], weights[row]));
        }
        gk_test_context("trial %zu", trial);
        gk_fit fit = gk_cpu_residuals(given, lanes, rows, classes, labels, weights);
        check_close(fit.loss, sum.loss);
        GK_CHECK(fit.errors == sum.errors);
        for (size_t at = 0; at < sizeof given / sizeof *given; at++) {
            check_close(given[at], expected[at]);
        }
    }
}

static void a_score_that_is_no_number_shows_in_the_loss(void) {
    for (size_t classes = 2; classes <= 3; classes++) {
        double scores[4] = {NAN};
        GK_CHECK(isnan(gk_cpu_residuals(scores, 4, 1, classes, &(uint32_t){1}, NULL).loss));
    }
}

int main(void) {
    GK_RUN(residuals_keep_their_digits_at_any_size);
    GK_RUN(a_score_that_is_no_number_shows_in_the_loss);
    return gk_test_finish();
}
