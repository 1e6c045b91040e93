// Newton-CG on hard problems, as dense rows and as sparse ones. Under an L2 penalty the answer is
// that of Newton's method in long double, and under L1 it is the optimality conditions.
#include "algo/train/newton_cg/loss.h"
#include "algo/train/parameters.h"
#include "algo/train/solvers/solver.h"
#include "kernels/cpu/logreg/design.h"
#include "rows/sparse/sparse_stats.h"
#include "testing/hard_plans.h"
#include "testing/textbook_newton.h"

typedef struct {
    gk_sparse_rows sparse;
    gk_train_options options;
    gk_train_problem problem;
    gk_objective objective;
    gk_iterate iterate;
    gk_train_state state;
} job;

static gk_sparse_rows without_zeros(const hard_case *test) {
    size_t width = test->plan->width;
    gk_sparse_rows rows = gk_sparse_alloc(test->plan->rows, width, test->plan->rows * width);
    for (size_t row = 0, count = 0; row < rows.count; rows.starts[++row] = count) {
        for (size_t column = 0; column < width; column++) {
            rows.columns[count] = (uint32_t)column;
            rows.values[count] = test->values[row * width + column];
            count += rows.values[count] != 0;
        }
    }
    return rows;
}

static void solve_with(job *run, const hard_case *test, bool is_sparse, gk_train_options options) {
    const gk_solver *solver = &gk_newton_cg_solver;
    gk_test_context("%s, %s, L1 ratio %g", test->plan->name, is_sparse ? "sparse" : "dense",
                    options.l1_ratio);
    *run = (job){.sparse = without_zeros(test), .options = options};
    gk_model model = {.logistic.class_count = test->plan->classes};
    gk_column_stats *columns = gk_sparse_column_stats(&run->sparse, NULL);
    gk_train_input input = {.rows = rows_of(test),
                            .sparse = is_sparse ? &run->sparse : NULL,
                            .columns = is_sparse ? columns : test->columns,
                            .labels = test->labels,
                            .weights = test->weights,
                            .model = &model};
    run->problem = gk_train_problem_of(&input, &run->options);
    free(columns);
    solver->settle(&run->options, &run->problem);
    gk_loss *loss =
        gk_loss_open(&run->problem, is_sparse ? &gk_sparse_design_kernel : &gk_dense_design_kernel);
    gk_objective_open_on(&run->objective, &run->problem, &gk_loss_kernel, loss,
                         gk_parameter_count(&run->problem));
    run->iterate.parameters = gk_take_vector(&run->objective);
    gk_prior_parameters(&run->problem, run->iterate.parameters);
    void *state = solver->open(&run->objective, &run->options, &run->iterate);
    solver->begin(state);
    while (run->state == GK_RUNNING) {
        run->state = solver->step(state);
    }
    solver->close(state);
}

static void solve(job *run, const hard_case *test, bool is_sparse, double l1_ratio) {
    gk_train_options options = options_for(test, GK_SOLVER_NEWTON_CG);
    options.l1_ratio = l1_ratio;
    solve_with(run, test, is_sparse, options);
}

static void close_job(job *run) {
    gk_objective_close(&run->objective);
    gk_train_problem_release(&run->problem);
    gk_sparse_free(&run->sparse);
}

static void it_reaches_the_optimum(void) {
    for (size_t number = 0; number < COUNT(plans); number++) {
        hard_case test = make_case(&plans[number]);
        double optimum = textbook_optimum(&test);
        for (int is_sparse = 0; is_sparse <= 1; is_sparse++) {
            job run;
            solve(&run, &test, is_sparse, 0);
            double gap = textbook_value(&test, &run.problem, run.iterate.parameters) / optimum - 1;
            GK_CHECK_THAT(run.state == GK_CONVERGED && fabs(gap) <= 1e-6, "state %d and gap %g",
                          (int)run.state, gap);
            close_job(&run);
        }
        free_case(&test);
    }
}

// Keeps about one value in `one_in`, which leaves some rows empty.
static hard_case thinned_case(const case_plan *plan, size_t one_in) {
    hard_case test = make_case(plan);
    gk_test_random random = {plan->rows};
    for (size_t at = 0; at < plan->rows * plan->width; at++) {
        test.values[at] = gk_test_below(&random, one_in) == 0 ? test.values[at] : 0;
    }
    gk_rows rows = rows_of(&test);
    free(test.columns);
    test.columns = gk_column_stats_of(&rows);
    return test;
}

// An ascent that converges is one iteration. The last two are too stiff for it, or have rows so
// alike that its batches overshoot, and Newton's steps must take over.
static void dual_ascent_is_within_the_gap_that_it_claims(void) {
    enum { SUITABLE = 4 };
    static const case_plan ascent_plans[] = {
        {"short rows", 301, 30, 2, 0, 3, PLAIN, false},
        {"no intercept", 302, 30, 2, 0, 3, PLAIN, true},
        {"uneven weights", 303, 30, 2, 0.5, 5, UNEVEN_WEIGHTS, false},
        {"more columns than rows", 83, 120, 2, 0, 10, PLAIN, false},
        {"a weak penalty", 300, 30, 2, 0, 0.02, PLAIN, false},
        {"rows that are alike", 300, 3, 2, 10, 0.2, OFFSETS, false},
    };
    for (size_t number = 0; number < COUNT(ascent_plans); number++) {
        hard_case test = thinned_case(&ascent_plans[number], number < SUITABLE + 1 ? 8 : 2);
        test.weights[5] = 0;
        double optimum = textbook_optimum(&test);
        for (int digits = 2; digits <= 11; digits += 3) {
            job run;
            gk_train_options options = options_for(&test, GK_SOLVER_AUTO);
            options.tol = pow(10, -digits);
            solve_with(&run, &test, true, options);
            double value = textbook_value(&test, &run.problem, run.iterate.parameters);
            GK_CHECK_THAT(run.state == GK_CONVERGED && run.iterate.remaining <= options.tol &&
                              1 - optimum / value <= run.iterate.remaining + 1e-13,
                          "gap %g, claimed as %g", 1 - optimum / value, run.iterate.remaining);
            GK_CHECK_NEAR(run.iterate.value.objective * run.problem.weight_unit, value,
                          1e-12 * value);
            GK_CHECK(digits < 11 || (run.iterate.iterations == 1) == (number < SUITABLE));
            close_job(&run);
        }
        free_case(&test);
    }
}

// The loss's, in long double, with a value for each score of each column and of the intercept.
static long double *textbook_gradient(const hard_case *test, const job *run) {
    static row_term term;
    size_t width = test->plan->width;
    long double *gradient = gk_alloc_zeroed(gk_parameter_count(&run->problem), sizeof *gradient);
    for (size_t row = 0; row < test->plan->rows; row++) {
        long double scores[TEXTBOOK_MOST_CLASSES] = {0};
        for (int is_summing = 0; is_summing <= 1; is_summing++) {
            for (size_t at = 0; at < run->problem.scores * (width + 1); at++) {
                size_t score = at / (width + 1);
                size_t column = at % (width + 1);
                size_t place = score * run->problem.pitch + column;
                long double value = column < width
                                        ? (long double)test->values[row * width + column] -
                                              run->problem.centre[column]
                                        : 1;
                if (is_summing) {
                    gradient[place] += value * term.slopes[score];
                } else {
                    scores[score] += value * run->iterate.parameters[place];
                }
            }
            if (!is_summing) {
                loss_term(test, row, scores, &term);
            }
        }
    }
    return gradient;
}

// Returns how many coefficients are exactly zero.
static size_t check_optimality(const hard_case *test, const job *run, double l1_ratio) {
    long double *gradient = textbook_gradient(test, run);
    double l1 = test->plan->l2 * l1_ratio;
    size_t zeros = 0;
    for (size_t at = 0; at < gk_parameter_count(&run->problem); at++) {
        double parameter = run->iterate.parameters[at];
        double slope = (double)gradient[at] + (test->plan->l2 - l1) * parameter;
        if (at % run->problem.pitch >= test->plan->width) {
            GK_CHECK(test->plan->lacks_intercept || fabsl(gradient[at]) <= 1e-3 * l1);
        } else if (parameter == 0) {
            GK_CHECK(fabs(slope) <= l1 * (1 + 1e-3));
            zeros++;
        } else {
            GK_CHECK_NEAR(slope, -copysign(l1, parameter), 1e-3 * l1);
        }
    }
    free(gradient);
    return zeros;
}

static void l1_meets_the_optimality_conditions_with_exact_zeros(void) {
    static const case_plan l1_plans[] = {
        {"two classes", 300, 40, 2, 0, 10, PLAIN, false},
        {"an even number of classes", 400, 6, 4, 0, 10, PLAIN, false},
        {"correlated columns", 300, 8, 5, 0.1, 3, CORRELATED, false},
        {"a far value", 400, 20, 2, 1e9, 20, FAR_AGREEING, false},
        {"redundant columns", 300, 6, 3, 0, 1, REDUNDANT, false},
        {"uneven weights", 300, 12, 3, 1, 20, UNEVEN_WEIGHTS, false},
        {"several chunks of rows", 4500, 12, 2, 0, 400, PLAIN, true},
        {"a working set of two classes", 60, 600, 2, 50, 2, OFFSETS, false},
        {"a working set", 40, 600, 3, 0, 2, PLAIN, false},
    };
    for (size_t number = 0; number < 4 * COUNT(l1_plans); number++) {
        hard_case test = make_case(&l1_plans[number / 4]);
        double l1_ratio = number % 4 < 2 ? 1 : 0.5;
        job run;
        solve(&run, &test, number % 2, l1_ratio);
        GK_CHECK_EQUAL(run.state, GK_CONVERGED);
        GK_CHECK(check_optimality(&test, &run, l1_ratio) > 0);
        close_job(&run);
        free_case(&test);
    }
}

// Two classes' coefficients may have to differ by less than float64 can hold.
static void convergence_is_not_claimed_short_of_the_optimum(void) {
    for (size_t rows = 200; rows < 208; rows++) {
        case_plan plan = {
            "beyond float64", rows, 3, 3, 1e9, 1, rows % 2 ? FAR_AGREEING : FAR_OPPOSING, false};
        hard_case test = make_case(&plan);
        double optimum = textbook_optimum(&test);
        free_case(&test);
        plan.size = 1e30; // which changes the optimum by less than 1e-8
        test = make_case(&plan);
        job run;
        solve(&run, &test, rows / 2 % 2, 0);
        double gap = textbook_value(&test, &run.problem, run.iterate.parameters) / optimum - 1;
        GK_CHECK(run.state == GK_STALLED || (run.state == GK_CONVERGED && gap <= 1e-6));
        close_job(&run);
        free_case(&test);
    }
}

int main(void) {
    GK_RUN(it_reaches_the_optimum);
    GK_RUN(dual_ascent_is_within_the_gap_that_it_claims);
    GK_RUN(l1_meets_the_optimality_conditions_with_exact_zeros);
    GK_RUN(convergence_is_not_claimed_short_of_the_optimum);
    return gk_test_finish();
}
