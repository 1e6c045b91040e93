#include "common/random.h"
#include "rows/sparse/sparse_stats.h"
#include "runtime/parallel.h"
#include "testing/testing.h"

#include <stdlib.h>

enum { ROWS = 40000, WIDTH = 20 };

// Column c has an entry in about (c + 1) / WIDTH of `most_share` of the rows.
static void check_against_dense_rows(double most_share, double offset, double unit) {
    static double dense[ROWS][WIDTH];
    gk_sparse_rows rows = gk_sparse_alloc(ROWS, WIDTH, (size_t)ROWS * WIDTH);
    gk_random random = gk_random_stream(1, 0, 0);
    for (size_t row = 0, next = 0; row < ROWS; rows.starts[++row] = next) {
        for (uint32_t column = 0; column < WIDTH; column++) {
            bool is_present = gk_random_unit(&random) < most_share * (column + 1) / WIDTH;
            double value = (offset + gk_random_unit(&random)) * (column % 3 ? unit : -unit);
            dense[row][column] = is_present ? value : 0;
            rows.columns[next] = column;
            rows.values[next] = value;
            next += is_present;
        }
    }
    gk_column_stats *exact =
        gk_column_stats_of(&(gk_rows){dense, GK_FLOAT64, ROWS, .width = WIDTH});
    gk_set_thread_count(1);
    gk_column_stats *alone = gk_sparse_column_stats(&rows, NULL);
    gk_set_thread_count(3);
    gk_column_stats *shared = gk_sparse_column_stats(&rows, NULL);
    for (size_t column = 0; column < WIDTH; column++) {
        GK_CHECK_NEAR(alone[column].min, exact[column].min, 0);
        GK_CHECK_NEAR(alone[column].max, exact[column].max, 0);
        GK_CHECK_NEAR(alone[column].mean, exact[column].mean, 1e-12 * (offset + 1) * unit);
        GK_CHECK_NEAR(alone[column].deviation, exact[column].deviation,
                      1e-10 * exact[column].deviation);
        GK_CHECK_NEAR(shared[column].mean, alone[column].mean, 0);
        GK_CHECK_NEAR(shared[column].deviation, alone[column].deviation, 0);
    }
    free(exact);
    free(alone);
    free(shared);
    gk_sparse_free(&rows);
}

static void columns_with_zeros_match_dense_rows(void) {
    check_against_dense_rows(0.9, 1e6, 1);
}

static void a_full_column_with_an_offset_keeps_its_digits(void) {
    check_against_dense_rows(1, 1e6, 1);
}

static void squares_neither_overflow_nor_underflow(void) {
    check_against_dense_rows(0.5, 0, 1e200);
    check_against_dense_rows(0.5, 0, 1e-200);
}

int main(void) {
    GK_RUN(columns_with_zeros_match_dense_rows);
    GK_RUN(a_full_column_with_an_offset_keeps_its_digits);
    GK_RUN(squares_neither_overflow_nor_underflow);
    return gk_test_finish();
}
