// Statistics found on the card against the host's, bit for bit, and rows that come in runs.
#include "common/memory.h"
#include "rows/column_stats.h"
#include "rows/mirror.h"
#include "rows/row_access.h"
#include "rows/scaling.h"
#include "testing/card.h"
#include "testing/hard_data.h"

static gk_gpu *gpu;

static bool is_mirrored(const gk_rows *rows) {
    const gk_mirror *mirror = gk_gpu_mirror(gpu);
    gk_extremes *extremes = gk_alloc(rows->width, sizeof *extremes);
    bool is_held = mirror->find_extremes(mirror->context, rows, extremes);
    free(extremes);
    return is_held;
}

// Returns the statistics, which the caller frees.
static gk_column_stats *check_stats(gk_rows rows) {
    gk_column_stats *expected = gk_column_stats_of(&rows);
    rows.mirror = gk_gpu_mirror(gpu);
    GK_CHECK(is_mirrored(&rows));
    gk_column_stats *found = gk_column_stats_of(&rows);
    for (size_t column = 0; column < rows.width; column++) {
        GK_CHECK(memcmp(&found[column], &expected[column], 4 * sizeof(double)) == 0);
        GK_CHECK_EQUAL(found[column].lowest_bit, expected[column].lowest_bit);
    }
    free(found);
    return expected;
}

// As they are stored, scaled, and then normalised too.
static void check_each_view(gk_rows rows) {
    gk_column_stats *columns = check_stats(rows);
    double *shift = gk_alloc(2 * rows.width, sizeof *shift);
    gk_scaling_fit(GK_SCALE_STANDARD, columns, rows.width, NULL, NULL, shift, shift + rows.width);
    for (int is_scaled = 0; is_scaled < 2; is_scaled++) {
        gk_rows view = rows;
        view.shift = is_scaled ? shift : NULL;
        view.scale = is_scaled ? shift + rows.width : NULL;
        gk_row_norms expected = gk_row_norms_of(&view);
        view.mirror = gk_gpu_mirror(gpu);
        gk_row_norms found = gk_row_norms_of(&view);
        GK_CHECK(memcmp(found.norms, expected.norms, rows.count * sizeof(double)) == 0);
        view.mirror = NULL;
        view.norms = expected.norms;
        free(check_stats(view));
        gk_row_norms_free(&found);
        gk_row_norms_free(&expected);
    }
    free(shift);
    free(columns);
}

static void statistics_are_the_hosts(void) {
    static const size_t shapes[][2] = {{1, 1}, {300, 3}, {9001, 8}, {700, 257}, {100003, 5}};
    for (size_t number = 0; number < (size_t)GK_VALUE_TYPES * GK_HARD_KINDS; number++) {
        gk_value_type type = (gk_value_type)(number / GK_HARD_KINDS);
        gk_hard_data data = {(gk_hard_kind)(number % GK_HARD_KINDS), type, number};
        const size_t *shape = shapes[number % 5];
        void *values = gk_alloc(shape[0] * shape[1], gk_value_size(type));
        for (size_t at = 0; at < shape[0] * shape[1]; at++) {
            double value =
                gk_hard_value((gk_hard_data){data.kind, gk_common_type(type, GK_FLOAT32), number},
                              at / shape[1], at % shape[1]);
            bool is_compact = gk_value_size(type) < sizeof(float);
            value = is_compact ? fmod(20 * value, 128) : value;
            gk_set_value(type, values, at, type == GK_UINT8 ? 2 * fabs(value) : value);
        }
        gk_rows rows = {values, type, shape[0], .width = shape[1]};
        gk_test_context("case %zu: %s of %s", number, gk_hard_name(data.kind),
                        gk_value_type_name(type));
        gk_gpu_offer(gpu, values, gk_rows_bytes(&rows), gk_rows_bytes(&rows));
        check_each_view(rows);
        gk_gpu_withdraw(gpu);
        GK_CHECK(!is_mirrored(&rows));
        free(values);
    }
}

static bool read_finite(void *values, size_t offset, size_t length, void *into) {
    memcpy(into, (const char *)values + offset, length);
    return gk_values_are_finite(GK_FLOAT32, into, length / sizeof(float));
}

static void runs_make_one_matrix_unless_one_cannot_be_read(void) {
    enum { WIDTH = 7, FIRST_ROWS = 300001, ROWS = 400003, ROW_BYTES = WIDTH * sizeof(float) };
    float *values = gk_alloc(ROWS, ROW_BYTES);
    float *later = values + (size_t)FIRST_ROWS * WIDTH;
    gk_hard_fill((gk_hard_data){GK_HARD_BLOBS, GK_FLOAT32, 1}, 0, ROWS, WIDTH, values);
    gk_row_parts parts = {.stride = ROW_BYTES};
    gk_row_parts_add(&parts, values, FIRST_ROWS);
    gk_row_parts_add(&parts, later, ROWS - FIRST_ROWS);
    gk_row_parts_index(&parts);
    gk_rows rows = {NULL, GK_FLOAT32, ROWS, WIDTH, .parts = &parts};
    size_t bytes = gk_rows_bytes(&rows);
    gk_stored_run first = {&parts, bytes, 0, (size_t)FIRST_ROWS * ROW_BYTES, read_finite, values};
    gk_stored_run second = {&parts, bytes, first.length, bytes - first.length, read_finite, later};

    GK_CHECK(gk_gpu_offer_run(gpu, &first) && !is_mirrored(&rows));
    GK_CHECK(gk_gpu_offer_run(gpu, &second));
    free(check_stats(rows));

    later[12345] = NAN;
    GK_CHECK(gk_gpu_offer_run(gpu, &first) && !gk_gpu_offer_run(gpu, &second));
    GK_CHECK(!is_mirrored(&rows));
    GK_CHECK_EQUAL(gk_gpu_held_bytes(gpu), 0);
    gk_row_parts_release(&parts);
    free(values);
}

int main(void) {
    gpu = gk_gpu_start(0);
    GK_RUN_ON(gpu, statistics_are_the_hosts);
    GK_RUN_ON(gpu, runs_make_one_matrix_unless_one_cannot_be_read);
    gk_gpu_stop(gpu);
    return gk_test_finish();
}
