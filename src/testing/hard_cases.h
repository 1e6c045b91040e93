// Seeded problems that trouble a solver, for its tests.
#ifndef GK_TESTING_HARD_CASES_H
#define GK_TESTING_HARD_CASES_H

#include "algo/train/problem.h"
#include "common/memory.h"
#include "testing/testing.h"

#define COUNT(items) (sizeof(items) / sizeof *(items))

// Labels are drawn from independent normal columns, which are then disguised.
typedef enum {
    PLAIN,
    SCALES,         // that span a factor of `size`
    OFFSETS,        // of `size`
    CORRELATED,     // each column is the first plus `size` times itself
    TIMESTAMPS,     // a start, and an end about `size` seconds later
    REDUNDANT,      // a duplicate, a constant, and a full one-hot group with a rare member
    HEAVY_TAILS,    // exp(size * value)
    FAR_AGREEING,   // one row has `size` in its last column, and the label that this suggests
    FAR_OPPOSING,   // or the opposite label
    FAR_MAJORITY,   // two rows in three are like the agreeing one
    SHARP,          // scores are multiplied by `size`
    UNEVEN_WEIGHTS, // exp(size * a normal value)
} disguise;

typedef struct {
    const char *name;
    size_t rows;
    size_t width;
    size_t classes;
    double size;
    double l2;
    disguise disguise;
    bool lacks_intercept;
} case_plan;

typedef struct {
    const case_plan *plan;
    double *values;
    uint32_t *labels;
    double *weights;
    gk_column_stats *columns;
} hard_case;

static inline bool is_far_row(const case_plan *plan, size_t row) {
    bool has_one = plan->disguise == FAR_AGREEING || plan->disguise == FAR_OPPOSING;
    return has_one ? row == plan->rows / 2 : plan->disguise == FAR_MAJORITY && row % 3 > 0;
}

// Draws from a softmax by the Gumbel-max trick. A high value in the last column favours later
// classes.
static inline uint32_t draw_label(const case_plan *plan, const double *row,
                                  gk_test_random *random) {
    gk_test_random truth = {plan->width};
    uint32_t best = 0;
    double top = -INFINITY;
    for (uint32_t label = 0; label < plan->classes; label++) {
        double score = 2 * row[plan->width - 1] * label / (double)(plan->classes - 1);
        for (size_t column = 0; column + 1 < plan->width; column++) {
            score += row[column] * gk_test_normal(&truth) * 2 / sqrt((double)plan->width);
        }
        score *= plan->disguise == SHARP ? plan->size : 1;
        score -= log(-log(gk_test_uniform(random)));
        best = score > top ? label : best;
        top = fmax(top, score);
    }
    return best;
}

static inline double disguised(const case_plan *plan, const double *row, size_t column) {
    double value = row[column];
    switch (plan->disguise) {
    case SCALES:
        return value * pow(plan->size, (double)column / (double)(plan->width - 1) - 0.5);
    case OFFSETS:
        return value + plan->size;
    case CORRELATED:
        return (100 + row[0] + plan->size * value) * pow(10, (double)(column % 4));
    case TIMESTAMPS:
        return column < 2 ? 1.7e9 + 1e7 * row[0] + (double)column * plan->size * (4 + value)
                          : value;
    case REDUNDANT: {
        const double group[] = {row[2] < 0, row[2] >= 0 && row[2] < 2, row[2] >= 2};
        return column < 2 ? 1e4 * row[0] : column < 5 ? group[column - 2] : 7.1;
    }
    case HEAVY_TAILS:
        return exp(plan->size * value);
    default:
        return value;
    }
}

static inline gk_rows rows_of(const hard_case *test) {
    return (gk_rows){.values = test->values,
                     .type = GK_FLOAT64,
                     .count = test->plan->rows,
                     .width = test->plan->width};
}

static inline hard_case make_case(const case_plan *plan) {
    gk_test_random random = {plan->rows + plan->disguise};
    hard_case test = {plan, gk_alloc(plan->rows * plan->width, sizeof(double)),
                      gk_alloc(plan->rows, sizeof(uint32_t)), gk_alloc(plan->rows, sizeof(double)),
                      NULL};
    double *normal = gk_alloc_zeroed(plan->width, sizeof *normal);
    for (size_t row = 0; row < plan->rows; row++) {
        double *values = test.values + row * plan->width;
        for (size_t column = 0; column < plan->width; column++) {
            normal[column] = gk_test_normal(&random);
        }
        for (size_t column = 0; column < plan->width; column++) {
            values[column] = disguised(plan, normal, column);
        }
        test.labels[row] = row < plan->classes ? (uint32_t)row : draw_label(plan, normal, &random);
        test.weights[row] =
            plan->disguise == UNEVEN_WEIGHTS ? exp(plan->size * gk_test_normal(&random)) : 1;
        if (is_far_row(plan, row)) {
            values[plan->width - 1] = plan->size;
            test.labels[row] = plan->disguise == FAR_OPPOSING ? 0 : (uint32_t)plan->classes - 1;
        }
    }
    free(normal);
    gk_rows rows = rows_of(&test);
    test.columns = gk_column_stats_of(&rows);
    return test;
}

static inline void free_case(hard_case *test) {
    free(test->values);
    free(test->labels);
    free(test->weights);
    free(test->columns);
}

static inline gk_train_options options_for(const hard_case *test, gk_solver_kind solver) {
    return (gk_train_options){.solver = solver,
                              .l2 = test->plan->l2,
                              .intercept = !test->plan->lacks_intercept,
                              .max_iterations = SIZE_MAX,
                              .tol = -1};
}

static inline gk_train_problem problem_of(const hard_case *test) {
    gk_model model = {.logistic.class_count = test->plan->classes};
    gk_train_options options = options_for(test, GK_SOLVER_AUTO);
    gk_train_input input = {.rows = rows_of(test),
                            .columns = test->columns,
                            .labels = test->labels,
                            .weights =
                                test->plan->disguise == UNEVEN_WEIGHTS ? test->weights : NULL,
                            .model = &model};
    return gk_train_problem_of(&input, &options);
}

#endif
