#include "common/memory.h"
#include "rows/column_stats.h"
#include "rows/row_access.h"
#include "rows/scaling.h"
#include "runtime/parallel.h"
#include "testing/hard_data.h"
#include "testing/testing.h"

#include <float.h>
#include <limits.h>

static int lowest_bit_of(double value) {
    int exponent = 0;
    uint64_t mantissa = (uint64_t)ldexp(frexp(fabs(value), &exponent), 53);
    return exponent - 53 + __builtin_ctzll(mantissa);
}

static void check_column(const gk_rows *rows, size_t column, const gk_column_stats *stats) {
    double min = INFINITY;
    double max = -INFINITY;
    int lowest = INT_MAX;
    // Measuring from the first value keeps a large offset from using up the extra digits.
    long double origin = gk_rows_value(rows, 0, column);
    long double sum = 0;
    for (size_t row = 0; row < rows->count; row++) {
        double value = gk_rows_value(rows, row, column);
        min = fmin(min, value);
        max = fmax(max, value);
        lowest = value != 0 && lowest_bit_of(value) < lowest ? lowest_bit_of(value) : lowest;
        sum += value - origin;
    }
    long double mean = sum / (long double)rows->count;
    long double squares = 0;
    for (size_t row = 0; row < rows->count; row++) {
        long double deviation = gk_rows_value(rows, row, column) - origin - mean;
        squares += deviation * deviation;
    }
    double deviation = (double)sqrtl(squares / (long double)rows->count);
    GK_CHECK_NEAR(stats->min, min, 0);
    GK_CHECK_NEAR(stats->max, max, 0);
    GK_CHECK(lowest == INT_MAX || stats->lowest_bit == lowest);
    GK_CHECK_NEAR(stats->mean, (double)(origin + mean), fmax(-min, max) * 0x1p-51);
    GK_CHECK_NEAR(stats->deviation, deviation, deviation * 0x1p-48);
}

static void check_stats(const gk_rows *rows) {
    gk_set_thread_count(1);
    gk_column_stats *alone = gk_column_stats_of(rows);
    gk_set_thread_count(7);
    gk_column_stats *shared = gk_column_stats_of(rows);
    for (size_t column = 0; column < rows->width; column++) {
        check_column(rows, column, &alone[column]);
        GK_CHECK_EQUAL(gk_bits_of(shared[column].min), gk_bits_of(alone[column].min));
        GK_CHECK_EQUAL(gk_bits_of(shared[column].max), gk_bits_of(alone[column].max));
        GK_CHECK_EQUAL(gk_bits_of(shared[column].mean), gk_bits_of(alone[column].mean));
        GK_CHECK_NEAR(shared[column].deviation, alone[column].deviation, 0);
        GK_CHECK_EQUAL(shared[column].lowest_bit, alone[column].lowest_bit);
    }
    free(shared);
    free(alone);
}

static void statistics_match_long_double_at_any_thread_count(void) {
    static const size_t shapes[][2] = {{1, 1},  {2, 3},    {257, 1},  {86, 3},    {1000, 7},
                                       {64, 4}, {33, 255}, {60, 257}, {30000, 5}, {500, 300}};
    for (size_t number = 0; number < (size_t)10 * GK_HARD_KINDS; number++) {
        const size_t *shape = shapes[number / GK_HARD_KINDS];
        gk_value_type type = (number + number / GK_HARD_KINDS) % 2 ? GK_FLOAT32 : GK_FLOAT64;
        gk_hard_data data = {(gk_hard_kind)(number % GK_HARD_KINDS), type, number};
        void *values = gk_alloc(shape[0] * shape[1], gk_value_size(type));
        gk_hard_fill(data, 0, shape[0], shape[1], values);
        gk_rows rows = {.values = values, .type = type, .count = shape[0], .width = shape[1]};
        gk_test_context("case %zu: %s", number, gk_hard_name(data.kind));
        check_stats(&rows);
        free(values);
    }
}

static void extreme_magnitudes_share_a_table(void) {
    const double values[2][5] = {{DBL_MAX, -DBL_MAX, 0x1p-1074, 1e16, 1e300},
                                 {DBL_MAX, DBL_MAX, 0x3p-1074, 1e16 + 2, 1e300}};
    const double means[] = {DBL_MAX, 0, 0x2p-1074, 1e16, 1e300};
    const double deviations[] = {0, DBL_MAX, 0x1p-1074, 1, 0};
    gk_rows rows = {.values = values, .type = GK_FLOAT64, .count = 2, .width = 5};
    gk_column_stats *columns = gk_column_stats_of(&rows);
    for (size_t column = 0; column < rows.width; column++) {
        gk_test_context("column %zu", column);
        GK_CHECK_NEAR(columns[column].mean, means[column], 0);
        GK_CHECK_NEAR(columns[column].deviation, deviations[column], deviations[column] * 0x1p-52);
    }
    free(columns);
}

static void scaling_leaves_constant_and_one_hot_columns_at_scale_one(void) {
    const float values[4][3] = {{1, 7, 0}, {1, 7, 0}, {5, 7, 1}, {5, 7, 1}};
    const bool one_hot[] = {false, false, true};
    gk_rows rows = {.values = values, .type = GK_FLOAT32, .count = 4, .width = 3};
    gk_column_stats *columns = gk_column_stats_of(&rows);
    double shift[3];
    double scale[3];
    gk_scaling_fit(GK_SCALE_STANDARD, columns, 3, one_hot, NULL, shift, scale);
    GK_CHECK(shift[0] == 3 && shift[1] == 7 && shift[2] == 0.5);
    GK_CHECK(scale[0] == 2 && scale[1] == 1 && scale[2] == 1);
    gk_scaling_fit(GK_SCALE_MINMAX, columns, 3, one_hot, NULL, shift, scale);
    GK_CHECK(shift[0] == 1 && shift[1] == 7 && shift[2] == 0);
    GK_CHECK(scale[0] == 4 && scale[1] == 1 && scale[2] == 1);
    free(columns);
}

static void norms_neither_overflow_nor_underflow(void) {
    for (int exponent = -1074; exponent <= 1019; exponent++) {
        double unit = ldexp(1, exponent);
        const double values[] = {3 * unit, 0, -4 * unit, 0, 12 * unit};
        GK_CHECK_NEAR(gk_norm(values, 5), 13 * unit, 0);
    }
    const double values[3][2] = {{3, 4}, {0, -0.0}, {0, 1e-320}};
    gk_rows rows = {.values = values, .type = GK_FLOAT64, .count = 3, .width = 2};
    gk_row_norms found = gk_row_norms_of(&rows);
    GK_CHECK(found.norms[0] == 5 && found.norms[1] == 1 && found.norms[2] == 1e-320);
    GK_CHECK(!found.is_zero[0] && found.is_zero[1] && !found.is_zero[2]);
    gk_row_norms_free(&found);
}

static void a_subset_is_seen_as_its_rows_were(void) {
    enum { COUNT = 9, WIDTH = 7 };
    float values[COUNT * WIDTH];
    double per_column[2 * WIDTH];
    double norms[COUNT];
    gk_hard_fill((gk_hard_data){GK_HARD_BLOBS, GK_FLOAT32, 1}, 0, COUNT, WIDTH, values);
    gk_hard_fill((gk_hard_data){GK_HARD_UNIFORM, GK_FLOAT64, 2}, 0, 2, WIDTH, per_column);
    gk_hard_fill((gk_hard_data){GK_HARD_UNIFORM, GK_FLOAT64, 3}, 0, 1, COUNT, norms);
    gk_rows rows = {values,     GK_FLOAT32,         COUNT,         WIDTH,
                    per_column, per_column + WIDTH, .norms = norms};
    const size_t chosen[] = {8, 0, 8};
    gk_row_subset subset = gk_row_subset_gather(&rows, chosen, 3);
    double loaded[3 * WIDTH];
    gk_rows_load(&subset.rows, 0, 3, loaded);
    for (size_t at = 0; at < (size_t)3 * WIDTH; at++) {
        GK_CHECK_NEAR(loaded[at], gk_rows_value(&rows, chosen[at / WIDTH], at % WIDTH), 0);
    }
    gk_row_subset_free(&subset);
}

int main(void) {
    GK_RUN(statistics_match_long_double_at_any_thread_count);
    GK_RUN(extreme_magnitudes_share_a_table);
    GK_RUN(scaling_leaves_constant_and_one_hot_columns_at_scale_one);
    GK_RUN(norms_neither_overflow_nor_underflow);
    GK_RUN(a_subset_is_seen_as_its_rows_were);
    return gk_test_finish();
}
