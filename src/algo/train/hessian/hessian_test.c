// The Hessian and its inverse against finite differences of the reference kernel's gradient.
#include "algo/train/hessian/hessian_budget.h"
#include "algo/train/solvers/preconditioner.h"
#include "kernels/ref/logreg.h"
#include "testing/hard_cases.h"

typedef struct {
    hard_case test;
    gk_train_problem problem;
    gk_objective objective;
    size_t length;
    double *parameters;
    double *direction;
    double *change; // in the gradient, for a step of 1 along the direction
    double *moved;
    double *gradient;
} bench;

static bench *open_bench(case_plan *plan) {
    bench *at = gk_alloc_zeroed(1, sizeof *at);
    at->test = make_case(plan);
    at->problem = problem_of(&at->test);
    at->length = gk_parameter_count(&at->problem);
    gk_test_context("%s", plan->name);
    GK_CHECK(gk_objective_open(&at->objective, &at->problem, &gk_logreg_ref_kernel,
                               5 * at->length + gk_preconditioner_storage(&at->problem)));
    at->parameters = gk_take_vector(&at->objective);
    at->direction = gk_take_vector(&at->objective);
    at->change = gk_take_vector(&at->objective);
    at->moved = gk_take_vector(&at->objective);
    at->gradient = gk_take_vector(&at->objective);
    gk_test_random random = {plan->rows};
    for (size_t place = 0; place < at->length; place++) {
        at->parameters[place] = at->problem.units[place % at->problem.pitch] *
                                gk_test_normal(&random) / sqrt((double)plan->width);
    }
    return at;
}

static void close_bench(bench *at) {
    gk_objective_close(&at->objective);
    gk_train_problem_release(&at->problem);
    free_case(&at->test);
    free(at);
}

static void differentiate(bench *at, double nudge) {
    gk_objective *objective = &at->objective;
    gk_add_scaled(objective, at->moved, at->parameters, nudge, at->direction);
    gk_evaluate(objective, GK_EXACT, at->moved, at->change);
    gk_add_scaled(objective, at->moved, at->parameters, -nudge, at->direction);
    gk_evaluate(objective, GK_EXACT, at->moved, at->gradient);
    for (size_t place = 0; place < at->length; place++) {
        at->change[place] = (at->change[place] - at->gradient[place]) / (2 * nudge);
    }
}

// A shared Hessian is the sum of the whole one's diagonal blocks. The tolerance is for each row.
static void check_estimate(case_plan plan, gk_hessian_recipe recipe, double tolerance) {
    bench *at = open_bench(&plan);
    size_t pitch = at->problem.pitch;
    const double *units = at->problem.units;
    gk_hessian hessian = gk_hessian_estimate(&at->problem, recipe, at->parameters, NULL);
    size_t side = hessian.side;
    double *expected = gk_alloc_zeroed(side * side, sizeof *expected);
    for (size_t row = 0; row < at->length; row++) {
        at->direction[row] = units[row % pitch];
        differentiate(at, 1e-5);
        at->direction[row] = 0;
        for (size_t column = 0; column < side; column++) {
            expected[row % side * side + column] +=
                at->change[row / side * side + column] * units[column % pitch];
        }
    }
    for (size_t row = 0; row < side; row++) {
        for (size_t column = row; column < side; column++) {
            GK_CHECK_NEAR(hessian.matrix[row * side + column], expected[row * side + column],
                          tolerance * (double)plan.rows);
        }
    }
    free(expected);
    gk_hessian_release(&hessian);
    close_bench(at);
}

static void the_hessian_is_the_slope_of_the_gradient(void) {
    static const case_plan plans[] = {
        {"two classes", 700, 5, 2, 1e8, 0, SCALES, false},
        {"weights", 300, 8, 4, 1, 0, UNEVEN_WEIGHTS, false},
        {"more than a band and a tile wide", 130, 50, 5, 1e9, 0, OFFSETS, false},
    };
    for (size_t at = 0; at < 2 * COUNT(plans); at++) {
        case_plan plan = plans[at / 2];
        check_estimate(plan, (gk_hessian_recipe){.rows = plan.rows, .is_whole = at % 2}, 1e-8);
    }
}

static void samples_and_thinned_rows_represent_the_rest(void) {
    case_plan plan = {"sampled", 8000, 3, 3, 0, 0, PLAIN, false};
    check_estimate(plan, (gk_hessian_recipe){.rows = 3000, .is_whole = true}, 0.02);
    check_estimate(plan, (gk_hessian_recipe){.rows = 8000, .negligible = 2}, 0.04);
}

// Most of such a column's curvature lies in a few rows, which a uniform sample would miss.
static void importance_sampling_finds_the_rows_with_rare_values(void) {
    case_plan plan = {"heavy tails", 6000, 150, 3, 2.5, 0, HEAVY_TAILS, false};
    bench *at = open_bench(&plan);
    memset(at->parameters, 0, at->length * sizeof(double));
    gk_hessian all = gk_hessian_estimate(&at->problem, (gk_hessian_recipe){.rows = plan.rows},
                                         at->parameters, NULL);
    gk_hessian sampled =
        gk_hessian_estimate(&at->problem, (gk_hessian_recipe){.rows = 1000}, at->parameters, NULL);
    for (size_t place = 0; place < (plan.width + 1) * all.side; place += all.side + 1) {
        GK_CHECK_NEAR(log(sampled.matrix[place] / all.matrix[place]), 0, 1);
    }
    gk_hessian_release(&sampled);
    gk_hessian_release(&all);
    close_bench(at);
}

// A move of one class changes that class's gradient by its own block of the Hessian.
static void each_class_hessian_is_undone_by_its_factor(void) {
    case_plan plan = {"by class", 6000, 11, 4, 0.3, 1, CORRELATED, false};
    bench *at = open_bench(&plan);
    size_t pitch = at->problem.pitch;
    gk_class_hessians hessians = {.rows = 4000, .anchor = at->parameters};
    gk_class_hessians_compute(&hessians, &at->problem);
    for (size_t first = 0; GK_CHECK(hessians.factors) && first < at->length; first += pitch) {
        memset(at->direction, 0, at->length * sizeof(double));
        at->direction[first + 2] = at->problem.units[2];
        at->direction[first + 9] = -at->problem.units[9];
        differentiate(at, 1e-4);
        gk_class_hessians_apply(&hessians, &at->problem, at->change);
        for (size_t column = 0; column <= plan.width; column++) {
            GK_CHECK_NEAR(at->change[first + column], at->direction[first + column],
                          0.1 * at->problem.units[column]);
        }
    }
    gk_class_hessians_drop(&hessians);
    close_bench(at);
}

static void class_hessians_decline_columns_that_they_cannot_tell_apart(void) {
    case_plan plan = {"timestamps", 3000, 3, 3, 10, 1e-3, TIMESTAMPS, false};
    bench *at = open_bench(&plan);
    gk_class_hessians hessians = {.rows = 1024, .anchor = at->parameters};
    gk_class_hessians_compute(&hessians, &at->problem);
    GK_CHECK(hessians.factors == NULL);
    gk_class_hessians_drop(&hessians);
    close_bench(at);
}

// The direction moves the first two columns against each other, and two classes likewise.
static void check_inverse(case_plan plan, double size, double tolerance) {
    bench *at = open_bench(&plan);
    size_t pitch = at->problem.pitch;
    for (size_t score = 0; score < gk_least(at->problem.scores, 2); score++) {
        at->direction[score * pitch] = score ? -size : size;
        at->direction[score * pitch + 1] = score ? size : -size;
    }
    differentiate(at, 1e-2);
    gk_inverse_hessian inverse = gk_inverse_hessian_open(&at->problem);
    inverse.recipe = gk_exact_hessian(&at->problem);
    gk_get_vector(&at->objective, inverse.anchor, at->parameters);
    gk_inverse_hessian_compute(&inverse, &at->problem);
    gk_preconditioner preconditioner = gk_preconditioner_open(&at->objective);
    gk_preconditioner_install(&preconditioner, &inverse);
    gk_precondition(&preconditioner, at->change, at->change);
    for (size_t place = 0; place < at->length; place++) {
        GK_CHECK_NEAR(at->change[place], at->direction[place], tolerance * size);
    }
    gk_inverse_hessian_close(&inverse);
    close_bench(at);
}

static void the_inverse_undoes_the_hessian(void) {
    check_inverse((case_plan){"a strong penalty", 300, 4, 4, 0, 100, PLAIN, false}, 1, 1e-3);
    check_inverse((case_plan){"no penalty", 300, 4, 4, 0, 0, PLAIN, false}, 1, 1e-3);
}

static void even_between_columns_that_agree_to_nine_digits(void) {
    check_inverse((case_plan){"two classes", 300, 3, 2, 0.01, 1e-3, TIMESTAMPS, false}, 100, 1e-2);
    check_inverse((case_plan){"three", 300, 3, 3, 0.01, 1e-3, TIMESTAMPS, false}, 100, 1e-2);
}

int main(void) {
    GK_RUN(the_hessian_is_the_slope_of_the_gradient);
    GK_RUN(samples_and_thinned_rows_represent_the_rest);
    GK_RUN(importance_sampling_finds_the_rows_with_rare_values);
    GK_RUN(each_class_hessian_is_undone_by_its_factor);
    GK_RUN(class_hessians_decline_columns_that_they_cannot_tell_apart);
    GK_RUN(the_inverse_undoes_the_hessian);
    GK_RUN(even_between_columns_that_agree_to_nine_digits);
    return gk_test_finish();
}
