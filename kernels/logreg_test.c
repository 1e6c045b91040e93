// The reference against the textbook loss and its finite differences, and every other back end
// against the reference.
#include "kernels/cpu/logreg/logreg.h"
#include "kernels/ref/logreg.h"
#include "testing/back_ends.h"
#include "testing/logreg_cases.h"

static test_case cases[RANDOM_CASES];

typedef struct {
    gk_fit fit;
    double *vector; // a gradient, or the parameters after an epoch
} outcome;

typedef struct {
    const gk_logreg_kernel *kernel;
    gk_logreg_problem problem;
    gk_vectors vectors;
    void *state;
    size_t length;
} trial_run;

static trial_run open_run(const test_case *test, const gk_logreg_kernel *kernel,
                          gk_logreg_problem problem) {
    trial_run run = {kernel, problem, .length = test->length,
                     .vectors = {kernel->vectors, problem.gpu, test->length / test->pitch,
                                 test->pitch, .storage_size = 3 * test->length}};
    run.state = kernel->vectors->open(&run.vectors) ? kernel->open(&problem) : NULL;
    if (!run.state) {
        abort(); // the card is full
    }
    kernel->vectors->put(&run.vectors, run.vectors.storage, test->parameters, test->length);
    return run;
}

static double *close_run(trial_run *run, const double *result) {
    double *copy = gk_alloc(run->length, sizeof *copy);
    run->kernel->vectors->get(&run->vectors, copy, result, run->length);
    run->kernel->close(run->state);
    run->kernel->vectors->close(&run->vectors);
    return copy;
}

// Evaluates twice, so that whatever the first pass leaves behind would show.
static outcome evaluate(const test_case *test, const gk_logreg_kernel *kernel, gk_gpu *gpu,
                        gk_precision precision) {
    gk_logreg_problem problem = test->problem;
    problem.gpu = gpu;
    trial_run run = open_run(test, kernel, problem);
    double *parameters = run.vectors.storage;
    double *gradient = parameters + test->length;
    kernel->vectors->put(&run.vectors, gradient, test->parameters, test->length);
    gk_fit first =
        kernel->evaluate(run.state, precision, parameters, test->number % 2 ? gradient : NULL);
    gk_fit fit = kernel->evaluate(run.state, precision, parameters, gradient);
    GK_CHECK(first.loss == fit.loss && first.errors == fit.errors);
    return (outcome){fit, close_run(&run, gradient)};
}

static outcome descend(const test_case *test, const gk_logreg_kernel *kernel, gk_gpu *gpu) {
    static const size_t batches[] = {1, 7, 32, 200};
    gk_logreg_problem problem = test->problem;
    problem.gpu = gpu;
    problem.replicas = gk_least(1 + test->number % 3 * 3, problem.rows.count);
    problem.batch = gk_most(batches[test->number / 4 % COUNT(batches)], problem.rows.count / 64);
    trial_run run = open_run(test, kernel, problem);
    double *units = run.vectors.storage + test->length;
    double *keeps = units + test->length;
    double *shares = gk_alloc(test->pitch, sizeof *shares);
    for (size_t column = 0; column < test->pitch; column++) {
        shares[column] = 1 - 0.01 * (double)(column % 3);
    }
    kernel->vectors->put(&run.vectors, units, test->units, test->pitch);
    kernel->vectors->put(&run.vectors, keeps, shares, test->pitch);
    free(shares);
    gk_epoch epoch = {gk_shuffle_of(test->number, problem.rows.count),
                      0.3 / (double)(problem.rows.width + problem.batch), units, keeps};
    kernel->epoch(run.state, &epoch, run.vectors.storage);
    return (outcome){{0, 0}, close_run(&run, run.vectors.storage)};
}

// With one parameter nudged. Long double holds the exponentials of even the largest scores here.
static long double textbook_loss(const test_case *test, size_t nudged, long double nudge) {
    const gk_logreg_problem *problem = &test->problem;
    size_t width = problem->rows.width;
    size_t first_scored = problem->classes == 2;
    long double loss = 0;
    for (size_t row = 0; row < problem->rows.count; row++) {
        long double total = (long double)first_scored;
        long double own = 0;
        for (size_t label = first_scored; label < problem->classes; label++) {
            long double score = 0;
            for (size_t column = 0; column <= width; column++) {
                size_t at = (label - first_scored) * test->pitch + column;
                long double value = column < width
                                        ? (long double)gk_rows_value(&problem->rows, row, column) -
                                              problem->centre[column]
                                        : 1;
                score += value * (test->parameters[at] + (at == nudged ? nudge : 0));
            }
            total += expl(score);
            own = label == problem->labels[row] ? score : own;
        }
        loss += gk_logreg_weight(problem, row) * (logl(total) - own);
    }
    return loss;
}

static void the_gradient_is_the_slope_of_the_textbook_loss(void) {
    for (const test_case *test = cases; test < cases + RANDOM_CASES; test++) {
        if (test->problem.rows.count * test->length > 400000 || score_size(test->number) > 2) {
            continue;
        }
        describe(test);
        double rows = (double)test->problem.rows.count;
        outcome given = evaluate(test, &gk_logreg_ref_kernel, NULL, GK_EXACT);
        GK_CHECK_NEAR(given.fit.loss, (double)textbook_loss(test, 0, 0), 1e-12 * rows);
        gk_test_random random = {test->number};
        for (size_t trial = 0; trial < 4; trial++) {
            size_t width = test->problem.rows.width;
            size_t column = trial == 0 ? width : gk_test_below(&random, width);
            size_t at = gk_test_below(&random, test->length / test->pitch) * test->pitch + column;
            long double nudge = 1e-5L * test->units[column];
            long double rise = textbook_loss(test, at, nudge) - textbook_loss(test, at, -nudge);
            GK_CHECK_NEAR(given.vector[at] * test->units[column], (double)(rise / 2e-5L),
                          1e-8 * rows);
        }
        free(given.vector);
    }
}

static void scores_beyond_exp_give_their_limits(void) {
    double scores[] = {1000, 999, -1000};
    gk_fit fit = gk_residuals(scores, 3, 2, 2);
    GK_CHECK_NEAR(fit.loss, 2 * 2000.313261687518, 1e-9);
    GK_CHECK_NEAR(scores[0], 2 * 0.731058579, 1e-9);
    GK_CHECK_NEAR(scores[2], -2, 1e-15);
    double certain[] = {50, 0, 0};
    GK_CHECK_NEAR(gk_residuals(certain, 3, 0, 1).loss / exp(-50), 2, 1e-14);
    GK_CHECK_NEAR(certain[0] / exp(-50), -2, 1e-14);
}

// `to_units` is 1 for a gradient and -1 for parameters. Where a unit is 0 the values must be too.
static void check_close(const test_case *test, const double *given, const double *expected,
                        double to_units, double tolerance) {
    double squared_error = 0;
    double squared_size = 1e-2;
    for (size_t at = 0; at < test->length; at++) {
        double unit = test->units[at % test->pitch];
        double factor = unit > 0 ? pow(unit, to_units) : 1e100;
        squared_error += pow((given[at] - expected[at]) * factor, 2);
        squared_size += pow(expected[at] * factor, 2);
    }
    double error = sqrt(squared_error / squared_size);
    GK_CHECK_THAT(error <= tolerance, "the relative error is %g, above %g", error, tolerance);
}

static void check_evaluation(const test_case *test, outcome expected,
                             const gk_logreg_kernel *kernel, gk_gpu *gpu) {
    static const double roundings[] = {[GK_ROUGH] = 2e-3, [GK_FINE] = 2e-5, [GK_EXACT] = 1e-13};
    double size = fmax(score_size(test->number) / 2, 1);
    for (gk_precision precision = kernel->roughest; precision <= GK_EXACT; precision++) {
        double tolerance = roundings[precision] * size;
        outcome given = evaluate(test, kernel, gpu, precision);
        GK_CHECK_NEAR(given.fit.loss, expected.fit.loss,
                      fmax(roundings[precision], 1e-12) * (expected.fit.loss + size));
        check_close(test, given.vector, expected.vector, 1, tolerance);
        if (precision == GK_EXACT || score_size(test->number) > 0) {
            GK_CHECK_NEAR(given.fit.errors, expected.fit.errors,
                          precision == GK_EXACT ? 0 : 2 + expected.fit.errors / 200);
        }
        free(given.vector);
    }
}

static outcome gradients[RANDOM_CASES];
static outcome epochs[RANDOM_CASES];

static bool takes(const gk_logreg_kernel *kernel, gk_logreg_problem problem, gk_gpu *gpu) {
    problem.gpu = gpu;
    return !kernel->suits || kernel->suits(&problem) != GK_UNABLE;
}

// For a kernel that refuses a case only for the size of its values. Returns whether it took this.
static bool check_tamed(size_t number, const gk_logreg_kernel *kernel,
                        const gk_logreg_kernel *judge, gk_gpu *gpu) {
    test_case test = make_case(number, true);
    bool is_taken = takes(kernel, test.problem, gpu);
    if (is_taken) {
        outcome expected = evaluate(&test, judge, NULL, GK_EXACT);
        describe(&test);
        check_evaluation(&test, expected, kernel, gpu);
        free(expected.vector);
    }
    free_case(&test);
    return is_taken;
}

static void check_kernel(const gk_logreg_kernel *kernel, gk_gpu *gpu) {
    size_t taken = 0;
    for (size_t number = 0; number < RANDOM_CASES; number++) {
        const test_case *test = &cases[number];
        if (takes(kernel, test->problem, gpu)) {
            describe(test);
            check_evaluation(test, gradients[number], kernel, gpu);
            outcome given = descend(test, kernel, gpu);
            check_close(test, given.vector, epochs[number].vector, -1, 1e-11);
            free(given.vector);
            taken++;
        } else {
            taken += check_tamed(number, kernel, &gk_logreg_ref_kernel, gpu);
        }
    }
    GK_CHECK(taken > RANDOM_CASES / 3);
}

static void check_same_bits(const test_case *test, outcome given, outcome expected) {
    GK_CHECK(given.fit.loss == expected.fit.loss);
    GK_CHECK(memcmp(given.vector, expected.vector, test->length * sizeof(double)) == 0);
    free(given.vector);
}

static void the_cpu_gives_the_same_bits_whatever_its_threads_and_instructions(void) {
    for (const test_case *test = cases; test < cases + RANDOM_CASES; test++) {
        if (!gk_test_takes_case(test->number)) {
            continue;
        }
        describe(test);
        gk_set_thread_count(1);
        outcome gradient = evaluate(test, &gk_logreg_cpu_kernels[gk_isa_best()], NULL, GK_EXACT);
        outcome fine = evaluate(test, &gk_logreg_cpu_kernels[gk_isa_best()], NULL, GK_FINE);
        outcome epoch = descend(test, &gk_logreg_cpu_kernels[gk_isa_best()], NULL);
        for (gk_isa isa = GK_ISA_BASELINE; isa < GK_ISA_COUNT; isa++) {
            if (!gk_isa_usable(isa)) {
                continue;
            }
            gk_set_thread_count(2 + (test->number + isa) % 6);
            check_same_bits(test, evaluate(test, &gk_logreg_cpu_kernels[isa], NULL, GK_EXACT),
                            gradient);
            check_same_bits(test, evaluate(test, &gk_logreg_cpu_kernels[isa], NULL, GK_FINE), fine);
            check_same_bits(test, descend(test, &gk_logreg_cpu_kernels[isa], NULL), epoch);
        }
        free(gradient.vector);
        free(fine.vector);
        free(epoch.vector);
    }
    gk_set_thread_count(0);
}

static void the_copy_that_a_long_run_makes_changes_no_bit(void) {
    enum { PASSES = 110 };
    const gk_logreg_kernel *kernel = &gk_logreg_cpu_kernels[gk_isa_best()];
    for (const test_case *test = cases; test < cases + RANDOM_CASES; test++) {
        if (test->problem.rows.count * test->length > 100000 || !gk_test_takes_case(test->number)) {
            continue;
        }
        describe(test);
        outcome first = evaluate(test, kernel, NULL, GK_FINE);
        void *state = kernel->open(&test->problem);
        for (size_t pass = 0; pass < PASSES; pass++) {
            outcome later = {.vector = gk_alloc(test->length, sizeof(double))};
            later.fit = kernel->evaluate(state, GK_FINE, test->parameters, later.vector);
            check_same_bits(test, later, first);
        }
        kernel->close(state);
        free(first.vector);
    }
}

static void the_cpu_agrees_with_the_reference(void) {
    check_kernel(&gk_logreg_cpu_kernels[gk_isa_best()], NULL);
}

// The reference would be slow here, so the CPU gives the answers.
static void check_large_cases(gk_gpu *gpu) {
    for (size_t number = RANDOM_CASES; number < CASES; number++) {
        test_case test = make_case(number, false);
        const gk_logreg_kernel *cpu = &gk_logreg_cpu_kernels[gk_isa_best()];
        outcome expected = evaluate(&test, cpu, NULL, GK_EXACT);
        for (const gk_back_end *each = gk_back_ends; each->name; each++) {
            const gk_logreg_kernel *kernel = each->logreg;
            if (!gk_back_end_runs_on(each, gpu)) {
                continue;
            }
            if (takes(kernel, test.problem, gpu)) {
                describe(&test);
                check_evaluation(&test, expected, kernel, gpu);
            } else {
                check_tamed(number, kernel, cpu, gpu);
            }
        }
        free(expected.vector);
        free_case(&test);
    }
}

static void check_cuda_kernel(const gk_back_end *back_end, gk_gpu *gpu) {
    check_kernel(back_end->logreg, gpu);
}

static void test_cuda_back_ends(void) {
    gk_test_each_cuda_kernel(GK_TRAINING, check_cuda_kernel, "agrees with the reference");
    gk_gpu *gpu = gk_gpu_start(0);
    gk_test_begin();
    if (gk_test_has_card(gpu)) {
        check_large_cases(gpu);
    }
    gk_test_end("the card agrees with the CPU on large problems");
    gk_gpu_stop(gpu);
}

static void the_reference_runs_every_case(void) {
    for (size_t number = 0; number < RANDOM_CASES; number++) {
        cases[number] = make_case(number, false);
        gradients[number] = evaluate(&cases[number], &gk_logreg_ref_kernel, NULL, GK_EXACT);
        epochs[number] = descend(&cases[number], &gk_logreg_ref_kernel, NULL);
        GK_CHECK(isfinite(gradients[number].fit.loss));
    }
}

int main(void) {
    GK_RUN(the_reference_runs_every_case);
    test_cuda_back_ends();
    GK_RUN(scores_beyond_exp_give_their_limits);
    GK_RUN(the_gradient_is_the_slope_of_the_textbook_loss);
    GK_RUN(the_cpu_agrees_with_the_reference);
    GK_RUN(the_copy_that_a_long_run_makes_changes_no_bit);
    GK_RUN(the_cpu_gives_the_same_bits_whatever_its_threads_and_instructions);
    for (size_t number = 0; number < RANDOM_CASES; number++) {
        free_case(&cases[number]);
        free(gradients[number].vector);
        free(epochs[number].vector);
    }
    return gk_test_finish();
}
