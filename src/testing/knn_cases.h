// Seeded search problems on which a screen or a selection is likely to go wrong, for tests.
#ifndef GK_TESTING_KNN_CASES_H
#define GK_TESTING_KNN_CASES_H

#include "common/memory.h"
#include "kernels/cpu/knn/knn.h"
#include "kernels/ref/knn.h"
#include "rows/row_access.h"
#include "rows/scaling.h"
#include "testing/hard_data.h"

#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { RANDOM_CASES = 288, BATCHES = 3 };

// How the queries relate to the reference.
typedef enum {
    ALIKE,           // from the same distribution
    COPIES,          // queries are rows of the reference
    FAR,             // every other query lies far outside the reference's range
    OTHER_MAGNITUDE, // queries are of another kind altogether
    RISING,          // rows come nearest first, for all the queries
    FALLING,         // farthest first, so that every row displaces a candidate
    DUPLICATE_CROWD, // most rows are one row, and half the queries are near it
    NEAR_TIE_CROWD,  // the same, disturbed in the last bits
    LAYOUTS,
    NEAR_SAMPLE = LAYOUTS, // the rows that a scan samples for a large k are nearer than all others
} layout;

typedef struct {
    size_t rows;
    size_t width;
    size_t k;                // 0 for a search by radius alone
    size_t batches[BATCHES]; // their sizes; a 0 ends the list
    gk_measure measure;
    gk_hard_kind kind;
    layout layout;
} recipe;

// Cases that are larger than a random one may be: they span many tiles, and have more rows than any
// candidate list holds.
static const recipe large_recipes[] = {
    {20011, 16, 10, {260, 17}, GK_SQUARED, GK_HARD_UNIFORM, ALIKE},
    {9000, 128, 100, {130}, GK_SQUARED, GK_HARD_UNIFORM, ALIKE},
    {4100, 64, 5, {300, 1}, GK_NEGATED_DOT, GK_HARD_BLOBS, ALIKE},
    {2300, 784, 10, {33, 3}, GK_SQUARED, GK_HARD_BLOBS, COPIES},
    {2500, 321, 7, {40}, GK_NEGATED_DOT, GK_HARD_OFFSET, FAR},
    {3000, 129, 33, {70, 16}, GK_MANHATTAN, GK_HARD_BLOBS, ALIKE},
    {19000, 24, 3000, {17, 1}, GK_SQUARED, GK_HARD_BLOBS, ALIKE},
    {12000, 9, 12000, {18}, GK_NEGATED_DOT, GK_HARD_UNIFORM, ALIKE},
    {20000, 33, 1000, {20}, GK_SQUARED, GK_HARD_LOBES, ALIKE},
    {20000, 7, 2048, {17, 3}, GK_MANHATTAN, GK_HARD_TIES, ALIKE},
    {20000, 20, 10, {24, 1}, GK_SQUARED, GK_HARD_BLOBS, RISING},
    {20000, 20, 10, {24, 1}, GK_SQUARED, GK_HARD_BLOBS, FALLING},
    {17000, 5, 500, {19, 16}, GK_NEGATED_DOT, GK_HARD_UNIFORM, FALLING},
    {17000, 40, 1, {17}, GK_MANHATTAN, GK_HARD_UNIFORM, FALLING},
    {18000, 32, 10, {34, 3}, GK_SQUARED, GK_HARD_BLOBS, DUPLICATE_CROWD},
    {18000, 32, 10, {34, 3}, GK_SQUARED, GK_HARD_BLOBS, NEAR_TIE_CROWD},
    {18000, 17, 2500, {18}, GK_SQUARED, GK_HARD_UNIFORM, NEAR_TIE_CROWD},
    {18000, 12, 100, {20, 1}, GK_NEGATED_DOT, GK_HARD_BLOBS, NEAR_TIE_CROWD},
    {18000, 3, 0, {40}, GK_SQUARED, GK_HARD_BLOBS, DUPLICATE_CROWD},
    {18000, 6, 64, {17, 1}, GK_MANHATTAN, GK_HARD_BLOBS, DUPLICATE_CROWD},
    {20000, 2, 20, {64}, GK_SQUARED, GK_HARD_TIES, COPIES},
    {16000, 48, 10, {20, 17}, GK_SQUARED, GK_HARD_OUTLIERS, FAR},
    {600, 8, 3, {2100, 700}, GK_SQUARED, GK_HARD_BLOBS, ALIKE},
    {4000, 18, 200, {40, 17}, GK_SQUARED, GK_HARD_UNIFORM, NEAR_SAMPLE},
};

enum { CASES = RANDOM_CASES + COUNT(large_recipes) };

typedef struct {
    gk_rows rows;
    void *values;
    gk_row_norms norms;
} matrix;

typedef struct {
    size_t number;
    recipe recipe;
    gk_scale scale_kind;
    double *shift;
    double *scale;
    matrix reference;
    matrix batches[BATCHES];
} test_case;

static inline recipe draw_recipe(size_t number, gk_random *stream) {
    static const size_t widths[] = {1,  2,  3,  4,   5,   7,   8,   13,  15,  16,  17,  31,  32, 33,
                                    63, 64, 65, 100, 127, 128, 129, 192, 255, 257, 320, 333, 787};
    static const size_t counts[] = {1,   2,   3,   17,  63,   64,   65,   127,  129,
                                    255, 257, 500, 769, 1025, 2047, 2049, 4100, 8200};
    static const size_t ks[] = {0, 1, 2, 5, 10, 16, 31, 32, 33, 100, 257, 1024, 2049, SIZE_MAX};
    static const size_t sizes[] = {1, 3, 16, 17, 17, 33, 64, 129, 300};
    const size_t most_work = 2000000;
    if (number >= RANDOM_CASES) {
        return large_recipes[number - RANDOM_CASES];
    }
    // Each kind meets each measure in each layout.
    recipe drawn = {.width = widths[gk_random_below(stream, COUNT(widths))],
                    .kind = (gk_hard_kind)(number % GK_HARD_KINDS),
                    .measure = (gk_measure)(number / GK_HARD_KINDS % 3),
                    .layout = (layout)(number / GK_HARD_KINDS / 3 % LAYOUTS)};
    size_t queries = 0;
    do {
        drawn.rows = counts[gk_random_below(stream, COUNT(counts))];
        queries = 0;
        for (size_t batch = 0; batch < BATCHES; batch++) {
            queries += drawn.batches[batch] = sizes[gk_random_below(stream, COUNT(sizes))];
        }
    } while (queries * (drawn.rows + 20) * (drawn.width + 32) > most_work || queries < 37 ||
             (drawn.rows < 64 && drawn.width < 300 && gk_random_below(stream, 3) != 0));
    drawn.k = ks[gk_random_below(stream, COUNT(ks))];
    drawn.k = drawn.k < drawn.rows ? drawn.k : drawn.rows;
    return drawn;
}

static inline matrix new_matrix(gk_value_type type, size_t count, size_t width) {
    void *values = gk_alloc(count * width, gk_value_size(type));
    return (matrix){.rows = {.values = values, .type = type, .count = count, .width = width},
                    .values = values};
}

static inline void set_cell(matrix *target, size_t row, size_t column, double value) {
    size_t at = row * target->rows.width + column;
    if (target->rows.type == GK_FLOAT32) {
        ((float *)target->values)[at] = (float)fmax(-3e38, fmin(value, 3e38));
    } else {
        ((double *)target->values)[at] = value;
    }
}

// The point that queries gather round, in the layouts that have one.
static inline double focus(gk_hard_data data, size_t column) {
    return gk_hard_value(data, SIZE_MAX, column);
}

static inline double reference_value(const test_case *test, gk_hard_data data, size_t row,
                                     size_t column) {
    layout shape = test->recipe.layout;
    if (shape == NEAR_SAMPLE && row == gk_knn_sampled_row(row / 8, 8)) {
        return focus(data, column) + (gk_hard_value(data, row, column) - focus(data, column)) / 16;
    }
    bool in_crowd = gk_random_at(data.seed, row) % 4 != 0;
    if (!in_crowd || (shape != DUPLICATE_CROWD && shape != NEAR_TIE_CROWD)) {
        return gk_hard_value(data, row, column);
    }
    double steps = (double)(gk_random_at(data.seed + column, row) % 7) - 3;
    double last_bit = test->reference.rows.type == GK_FLOAT32 ? 0x1p-23 : 0x1p-52;
    return focus(data, column) * (shape == NEAR_TIE_CROWD ? 1 + steps * last_bit : 1);
}

static inline double query_value(const test_case *test, gk_hard_data data, size_t query,
                                 size_t column) {
    const gk_rows *reference = &test->reference.rows;
    if (test->recipe.layout == OTHER_MAGNITUDE) {
        static const gk_hard_kind others[] = {GK_HARD_HUGE, GK_HARD_TINY, GK_HARD_OFFSET};
        gk_hard_kind other = others[data.seed % COUNT(others)];
        data.kind = other == data.kind ? GK_HARD_BLOBS : other;
    }
    double value = gk_hard_value(data, reference->count + query, column);
    double near_focus = focus(data, column) + (value - focus(data, column)) / 1024;
    switch (test->recipe.layout) {
    case COPIES:
        return gk_rows_value(reference, gk_random_at(data.seed, query) % reference->count, column);
    case FAR:
        return query % 2 ? value : value * (query % 4 ? 40 : -3e5);
    case RISING:
    case FALLING:
        return near_focus;
    case NEAR_SAMPLE:
    case DUPLICATE_CROWD:
    case NEAR_TIE_CROWD:
        return query % 4 == 0 ? focus(data, column) : query % 4 == 1 ? near_focus : value;
    default:
        return value;
    }
}

static inline void sort_reference(test_case *test) {
    gk_rows *rows = &test->reference.rows;
    double *distances = gk_alloc(rows->count, sizeof *distances);
    gk_neighbour *order = gk_alloc(rows->count, sizeof *order);
    size_t *chosen = gk_alloc(rows->count, sizeof *chosen);
    gk_ref_measure_all(rows, test->recipe.measure, &test->batches[0].rows, 0, distances);
    for (size_t row = 0; row < rows->count; row++) {
        double distance = test->recipe.layout == RISING ? distances[row] : -distances[row];
        order[row] = (gk_neighbour){distance, row};
    }
    qsort(order, rows->count, sizeof *order, gk_ref_compare_neighbours);
    for (size_t row = 0; row < rows->count; row++) {
        chosen[row] = order[row].row;
    }
    gk_row_subset sorted = gk_row_subset_gather(rows, chosen, rows->count);
    memcpy(test->reference.values, sorted.values, gk_rows_bytes(rows));
    gk_row_subset_free(&sorted);
    free(chosen);
    free(order);
    free(distances);
}

// The scaling is fitted on the reference, and left out where a scaled query could overflow.
static inline void apply_scaling(test_case *test, gk_scale kind) {
    size_t width = test->recipe.width;
    gk_column_stats *columns = gk_column_stats_of(&test->reference.rows);
    test->shift = gk_alloc(width, sizeof(double));
    test->scale = gk_alloc(width, sizeof(double));
    gk_scaling_fit(kind, columns, width, NULL, NULL, test->shift, test->scale);
    free(columns);
    for (size_t batch = 0; batch < BATCHES; batch++) {
        const gk_rows *queries = &test->batches[batch].rows;
        for (size_t at = 0; at < queries->count * width; at++) {
            size_t column = at % width;
            double value = gk_rows_value(queries, at / width, column) - test->shift[column];
            if (fabs(value / test->scale[column]) > 1e148) {
                return;
            }
        }
    }
    test->scale_kind = kind;
    for (size_t at = 0; at <= BATCHES; at++) {
        gk_rows *rows = at < BATCHES ? &test->batches[at].rows : &test->reference.rows;
        rows->shift = test->shift;
        rows->scale = test->scale;
    }
}

static inline void normalise(test_case *test) {
    for (size_t at = 0; at <= BATCHES; at++) {
        matrix *each = at < BATCHES ? &test->batches[at] : &test->reference;
        if (each->rows.count > 0) {
            each->norms = gk_row_norms_of(&each->rows);
            each->rows.norms = each->norms.norms;
        }
    }
}

static inline gk_value_type draw_type(gk_random *stream) {
    return gk_random_below(stream, 2) ? GK_FLOAT32 : GK_FLOAT64;
}

static inline test_case make_case(size_t number) {
    gk_random stream = gk_random_stream(3, 0, number);
    test_case test = {.number = number, .recipe = draw_recipe(number, &stream)};
    const recipe *plan = &test.recipe;
    gk_hard_data data = {plan->kind, draw_type(&stream), gk_random_bits(&stream)};
    test.reference = new_matrix(data.type, plan->rows, plan->width);
    for (size_t at = 0; at < plan->rows * plan->width; at++) {
        size_t row = at / plan->width;
        size_t column = at % plan->width;
        set_cell(&test.reference, row, column, reference_value(&test, data, row, column));
    }
    size_t first = 0;
    for (size_t batch = 0; batch < BATCHES; first += plan->batches[batch++]) {
        gk_value_type type = gk_random_below(&stream, 2) ? data.type : draw_type(&stream);
        test.batches[batch] = new_matrix(type, plan->batches[batch], plan->width);
        for (size_t at = 0; at < plan->batches[batch] * plan->width; at++) {
            size_t row = at / plan->width;
            size_t column = at % plan->width;
            set_cell(&test.batches[batch], row, column,
                     query_value(&test, data, first + row, column));
        }
    }
    if (plan->layout == RISING || plan->layout == FALLING) {
        sort_reference(&test);
    }
    if (gk_random_below(&stream, 5) == 0) {
        apply_scaling(&test, gk_random_below(&stream, 2) ? GK_SCALE_STANDARD : GK_SCALE_MINMAX);
    }
    if (plan->measure == GK_SQUARED && gk_random_below(&stream, 4) == 0) {
        normalise(&test);
    }
    return test;
}

static inline void free_case(test_case *test) {
    for (size_t at = 0; at <= BATCHES; at++) {
        matrix *each = at < BATCHES ? &test->batches[at] : &test->reference;
        free(each->values);
        gk_row_norms_free(&each->norms);
    }
    free(test->shift);
    free(test->scale);
}

#endif
