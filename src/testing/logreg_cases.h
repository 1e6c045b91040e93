// Seeded problems for the tests of logistic regression's kernels.
#ifndef GK_TESTING_LOGREG_CASES_H
#define GK_TESTING_LOGREG_CASES_H

#include "common/memory.h"
#include "kernels/logreg.h"
#include "testing/testing.h"

#define COUNT(items) (sizeof(items) / sizeof *(items))

typedef struct {
    size_t rows;
    size_t width;
    size_t classes;
} shape;

// Shapes that give each thread block of a card several tiles. The last needs more than one chunk of
// scores.
static const shape large_shapes[] = {{70001, 100, 2},   {40003, 256, 10},   {9001, 784, 16},
                                     {20011, 130, 300}, {30011, 256, 1100}, {70001, 5, 3900}};

enum { RANDOM_CASES = 132, CASES = RANDOM_CASES + COUNT(large_shapes) };

typedef struct {
    size_t number;
    gk_logreg_problem problem;
    size_t pitch;
    size_t length;
    double *units; // of each column, and of the intercept
    double *parameters;
} test_case;

static shape draw_shape(size_t number, gk_test_random *random) {
    static const size_t widths[] = {1,   2,   3,   4,   7,   8,   9,   16,   31,   32,   33,
                                    63,  64,  65,  100, 127, 128, 129, 255,  256,  257,  260,
                                    384, 511, 512, 513, 700, 768, 784, 1023, 1024, 1025, 2100};
    static const size_t few[] = {3, 4, 8, 9, 10, 15, 16};
    static const size_t many[] = {17, 33, 64, 65, 127, 128, 129, 256, 257, 300, 1000};
    static const size_t counts[] = {1, 2, 15, 16, 17, 33, 127, 128, 129, 255, 257, 1000, 4100};
    if (number >= RANDOM_CASES) {
        return large_shapes[number - RANDOM_CASES];
    }
    shape drawn = {.width = widths[number % COUNT(widths)]};
    do {
        drawn.rows = counts[gk_test_below(random, COUNT(counts))];
        drawn.classes = number % 4 == 0   ? 2
                        : number % 4 == 3 ? many[gk_test_below(random, COUNT(many))]
                                          : few[gk_test_below(random, COUNT(few))];
    } while (drawn.rows * drawn.classes * (drawn.width + 20) > 4000000);
    return drawn;
}

// Columns differ in size by many powers of ten, and some have a large offset or are constant.
static void draw_rows(test_case *test, double decades, gk_test_random *random) {
    gk_rows *rows = &test->problem.rows;
    void *values = gk_alloc(rows->count * rows->width, gk_value_size(rows->type));
    double *centre = gk_alloc(rows->width, sizeof *centre);
    double *reach = gk_alloc_zeroed(rows->width, sizeof *reach);
    rows->values = values;
    for (size_t column = 0; column < rows->width; column++) {
        double size = pow(10, decades * (2 * gk_test_uniform(random) - 1));
        bool is_constant = column > 0 && gk_test_below(random, 20) == 0;
        double offset = gk_test_below(random, 4) ? 0 : rows->type == GK_FLOAT32 ? 1e3 : 1e9;
        centre[column] = is_constant ? 3 : offset * size;
        test->units[column] = is_constant ? 0 : 1 / size;
        for (size_t row = 0; row < rows->count; row++) {
            double value = centre[column] + (is_constant ? 0 : size * gk_test_normal(random));
            gk_set_value(rows->type, values, row * rows->width + column, value);
            reach[column] =
                fmax(reach[column], fabs(gk_rows_value(rows, row, column) - centre[column]));
        }
    }
    test->units[rows->width] = 1;
    test->problem.centre = centre;
    test->problem.reach = reach;
}

static void draw_labels(gk_logreg_problem *problem, gk_test_random *random) {
    size_t rows = problem->rows.count;
    uint32_t *labels = gk_alloc(rows, sizeof *labels);
    double *weights = gk_test_below(random, 2) ? gk_alloc(rows, sizeof *weights) : NULL;
    for (size_t row = 0; row < rows; row++) {
        labels[row] = (uint32_t)gk_test_below(random, problem->classes);
        if (weights) {
            weights[row] = row % 5 == 4 ? 0 : 3 * gk_test_uniform(random);
        }
    }
    problem->labels = labels;
    problem->weights = weights;
    problem->heaviest = weights ? 3 : 1;
}

// How large the scores are: all tied, ordinary, or far beyond what exp can take.
static double score_size(size_t number) {
    return number >= RANDOM_CASES ? 2 : number % 7 == 0 ? 0 : number % 7 == 1 ? 2000 : 2;
}

// A tame case is within the range of float32, whatever its type.
static test_case make_case(size_t number, bool is_tame) {
    gk_test_random random = {number};
    shape size = draw_shape(number, &random);
    gk_value_type type = gk_test_below(&random, 2) ? GK_FLOAT32 : GK_FLOAT64;
    test_case test = {.number = number,
                      .problem = {.rows = {.type = type, .count = size.rows, .width = size.width},
                                  .classes = size.classes}};
    test.pitch = gk_logreg_pitch(&test.problem);
    test.length = gk_score_count(size.classes) * test.pitch;
    test.units = gk_alloc_zeroed(test.pitch, sizeof(double));
    draw_rows(&test, is_tame || type == GK_FLOAT32 ? 8 : 80, &random);
    draw_labels(&test.problem, &random);
    test.parameters = gk_alloc(test.length, sizeof(double));
    for (size_t at = 0; at < test.length; at++) {
        test.parameters[at] = score_size(number) * gk_test_normal(&random) *
                              test.units[at % test.pitch] / sqrt((double)size.width + 1);
    }
    return test;
}

static void free_case(test_case *test) {
    free((void *)test->problem.rows.values);
    free((void *)test->problem.centre);
    free((void *)test->problem.reach);
    free((void *)test->problem.labels);
    free((void *)test->problem.weights);
    free(test->units);
    free(test->parameters);
}

static void describe(const test_case *test) {
    const gk_rows *rows = &test->problem.rows;
    gk_test_context("case %zu: %zu x %zu float%zu, %zu classes", test->number, rows->count,
                    rows->width, 8 * gk_value_size(rows->type), test->problem.classes);
}

#endif
