// A projection is safe, against long double, and useful where the rows lie near a subspace.
#include "algo/knn/engine/projection.h"
#include "common/memory.h"
#include "rows/row_access.h"
#include "testing/hard_data.h"
#include "testing/testing.h"

enum { ROWS = 60, QUERIES = 20, WIDTH = 70, NARROW = 8 };

static long double squared_distance(const gk_rows *rows, size_t a, size_t b) {
    long double sum = 0;
    for (size_t column = 0; column < rows->width; column++) {
        long double gap =
            (long double)gk_rows_value(rows, a, column) - gk_rows_value(rows, b, column);
        sum += gap * gap;
    }
    return sum;
}

// With columns that repeat, the axes span the rows and a projection keeps all of a distance. The
// length of the rest is then nothing but rounding, which is the hard case.
static void no_pair_is_farther_apart_than_the_limit_allows(void) {
    static double values[(ROWS + QUERIES) * WIDTH];
    static float narrow[(ROWS + QUERIES) * NARROW];
    size_t fitted = 0;
    for (size_t trial = 0; trial < 6 * (size_t)GK_HARD_KINDS; trial++) {
        gk_hard_data data = {(gk_hard_kind)(trial / 6), trial % 2 ? GK_FLOAT32 : GK_FLOAT64, trial};
        gk_test_context("%s, trial %zu", gk_hard_name(data.kind), trial);
        for (size_t at = 0; at < (size_t)(ROWS + QUERIES) * WIDTH; at++) {
            size_t row = at / WIDTH;
            double stretch = row < ROWS ? 1
                             : row % 2  ? 1 + 0x1p-30
                                        : ldexp(1, 3 * (int)(row - ROWS));
            values[at] =
                stretch * gk_hard_value(data, row % ROWS, at % WIDTH % (trial % 3 ? 5 : WIDTH));
        }
        gk_rows all = {values, GK_FLOAT64, ROWS + QUERIES, .width = WIDTH};
        gk_rows rows = gk_rows_slice(&all, 0, ROWS);
        gk_column_stats *columns = gk_column_ranges_of(&rows);
        gk_projection projection;
        if (gk_projection_fit(&projection, &rows, columns, 2 * (size_t)NARROW)) {
            fitted++;
            gk_rows projected = gk_project(&projection, &all, NARROW, narrow);
            for (size_t pair = 0; pair < (size_t)ROWS * (ROWS + QUERIES); pair++) {
                double distance = (double)squared_distance(&all, pair % ROWS, pair / ROWS);
                GK_CHECK(squared_distance(&projected, pair % ROWS, pair / ROWS) <=
                         gk_projected_limit(&projection, distance));
            }
            gk_projection_free(&projection);
        }
        free(columns);
    }
    GK_CHECK(fitted >= 5 * (size_t)GK_HARD_KINDS);
}

static double pass_rate(size_t period) {
    enum { COUNT = 1000 };
    double *values = gk_alloc((size_t)COUNT * WIDTH, sizeof *values);
    gk_hard_data data = {GK_HARD_UNIFORM, GK_FLOAT64, 1};
    for (size_t at = 0; at < (size_t)COUNT * WIDTH; at++) {
        values[at] = gk_hard_value(data, at / WIDTH, at % WIDTH % period) +
                     0.01 * gk_hard_value(data, COUNT + at, 0);
    }
    gk_rows rows = {values, GK_FLOAT64, COUNT, .width = WIDTH};
    gk_column_stats *columns = gk_column_ranges_of(&rows);
    gk_projection projection;
    GK_CHECK(gk_projection_fit(&projection, &rows, columns, NARROW));
    double rate = gk_projection_pass_rate(&projection, &rows, NULL, NARROW, 1.2);
    gk_projection_free(&projection);
    free(columns);
    free(values);
    return rate;
}

// In 7 dimensions, a ball of radius 0.35 holds at most 0.0028 of the unit cube.
static void the_axes_find_the_subspace_that_rows_lie_near(void) {
    GK_CHECK(pass_rate(7) < 0.003);
    GK_CHECK(pass_rate(WIDTH) > 0.1);
}

static void a_trial_can_leave_a_crowd_out(void) {
    static double line[900];
    for (size_t row = 0; row < 900; row++) {
        line[row] = (double)(row + 1) * (row % 3 == 1 ? 1e-4 : 10);
    }
    for (size_t leaves_out = 0; leaves_out < 2; leaves_out++) {
        gk_row_subset sample = gk_projection_trial_rows(
            &(gk_rows){line + 1, GK_FLOAT64, 899, .width = 1}, leaves_out, 1);
        GK_CHECK_EQUAL(sample.rows.count, leaves_out ? 600 : 899); // the first row always stays
        gk_row_subset_free(&sample);
    }
}

int main(void) {
    GK_RUN(no_pair_is_farther_apart_than_the_limit_allows);
    GK_RUN(the_axes_find_the_subspace_that_rows_lie_near);
    GK_RUN(a_trial_can_leave_a_crowd_out);
    return gk_test_finish();
}
