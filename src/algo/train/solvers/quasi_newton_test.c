// The default solver on hard problems, on every back end, against Newton's method in long double.
#include "algo/train/parameters.h"
#include "algo/train/solvers/solver.h"
#include "runtime/parallel.h"
#include "testing/back_ends.h"
#include "testing/files.h"
#include "testing/hard_plans.h"
#include "testing/rounding_kernel.h"
#include "testing/textbook_newton.h"

static hard_case cases[COUNT(plans)];
static double optima[COUNT(plans)];

static const gk_solver *const solver = &gk_quasi_newton_solver;

typedef struct {
    const hard_case *test;
    gk_train_options options;
    gk_train_problem problem;
    gk_objective objective;
    gk_iterate iterate;
    void *state;
    size_t steps_at[GK_EXACT + 1];
} job;

static job *open_job(const hard_case *test, gk_solver_kind kind, const gk_logreg_kernel *kernel,
                     gk_gpu *gpu) {
    gk_test_context("%s, %s", test->plan->name, kind == GK_SOLVER_AUTO ? "auto" : "lbfgs");
    job *run = gk_alloc(1, sizeof *run);
    *run = (job){.test = test, .options = options_for(test, kind), .problem = problem_of(test)};
    run->problem.data.gpu = gpu;
    solver->settle(&run->options, &run->problem);
    size_t length = gk_parameter_count(&run->problem);
    if (!gk_objective_open(&run->objective, &run->problem, kernel,
                           length + solver->storage(&run->problem))) {
        abort(); // the card is full
    }
    run->iterate.parameters = gk_take_vector(&run->objective);
    double *prior = gk_alloc_zeroed(length, sizeof *prior);
    gk_prior_parameters(&run->problem, prior);
    gk_put_vector(&run->objective, run->iterate.parameters, prior);
    free(prior);
    run->state = solver->open(&run->objective, &run->options, &run->iterate);
    return run;
}

static void close_job(job *run) {
    solver->close(run->state);
    gk_objective_close(&run->objective);
    gk_train_problem_release(&run->problem);
    free(run);
}

static gk_train_state run_to_end(job *run) {
    gk_train_state state = solver->step(run->state);
    for (; state == GK_RUNNING; state = solver->step(run->state)) {
        run->steps_at[run->iterate.precision]++;
    }
    return state;
}

static double gap_of(const job *run, double optimum) {
    double *parameters = gk_alloc(gk_parameter_count(&run->problem), sizeof *parameters);
    gk_get_vector(&run->objective, parameters, run->iterate.parameters);
    double value = textbook_value(run->test, &run->problem, parameters);
    free(parameters);
    return value / optimum - 1;
}

static void check_optimum_is_reached(job *run) {
    enum { MOST_EVALUATIONS = 2000 };
    solver->begin(run->state);
    gk_train_state state = run_to_end(run);
    double gap = gap_of(run, optima[run->test - cases]);
    size_t evaluations = run->objective.evaluations;
    GK_CHECK_THAT(state == GK_CONVERGED && fabs(gap) <= 1e-6 &&
                      run->iterate.precision == GK_EXACT && evaluations <= MOST_EVALUATIONS,
                  "state %d and gap %g after %zu evaluations, in %zu rough, %zu fine and %zu exact "
                  "steps",
                  (int)state, gap, evaluations, run->steps_at[GK_ROUGH], run->steps_at[GK_FINE],
                  run->steps_at[GK_EXACT]);
}

static void check_case(size_t number, const gk_logreg_kernel *kernel, gk_gpu *gpu) {
    for (gk_solver_kind kind = GK_SOLVER_AUTO; kind <= GK_SOLVER_LBFGS; kind++) {
        job *run = open_job(&cases[number], kind, kernel, gpu);
        check_optimum_is_reached(run);
        if (number == MANY_CLASSES && kind == GK_SOLVER_LBFGS && kernel->roughest == GK_ROUGH) {
            GK_CHECK_THAT(run->steps_at[GK_ROUGH] >= 3, "only %zu steps were rough",
                          run->steps_at[GK_ROUGH]);
        }
        close_job(run);
    }
}

static void the_cpu_reaches_the_optimum(void) {
    for (size_t number = 0; number < COUNT(plans); number++) {
        check_case(number, exact_kernel(), NULL);
    }
}

// The CPU's kernels never look at a card, but the solver budgets as if it had one.
static gk_gpu *pretended_card(void) {
    static max_align_t nothing;
    return (gk_gpu *)&nothing;
}

static void low_precision_leads_to_the_same_optimum(void) {
    for (size_t number = 0; number < COUNT(plans); number += gk_test_sampling()) {
        check_case(number, &rounding_kernel, NULL);
        check_case(number, &rounding_kernel, pretended_card());
    }
}

static size_t exact_passes;

static gk_fit evaluate_counting(void *state, gk_precision precision, const double *parameters,
                                double *gradient) {
    exact_passes += precision == GK_EXACT;
    return evaluate_rounding(state, precision, parameters, gradient);
}

static void an_easy_problem_takes_one_float64_pass(void) {
    gk_logreg_kernel kernel = rounding_kernel;
    kernel.evaluate = evaluate_counting;
    job *run = open_job(&cases[UNCORRELATED], GK_SOLVER_LBFGS, &kernel, pretended_card());
    run->options.tol = 1e-7; // the default for large problems
    check_optimum_is_reached(run);
    GK_CHECK_EQUAL(exact_passes, 1);
    close_job(run);
}

static void a_far_start_reaches_the_optimum(void) {
    static const double sizes[] = {1, 1e3, 1e30};
    for (size_t trial = 0; trial < 2 * COUNT(sizes); trial++) {
        job *run = open_job(&cases[HEAVY], trial % 2 ? GK_SOLVER_LBFGS : GK_SOLVER_AUTO,
                            exact_kernel(), NULL);
        run->iterate.parameters[0] = sizes[trial / 2];
        run->iterate.parameters[run->problem.pitch] = -sizes[trial / 2];
        check_optimum_is_reached(run);
        close_job(run);
    }
}

static void check_no_false_claim(case_plan plan) {
    hard_case test = make_case(&plan);
    double optimum = textbook_optimum(&test);
    free_case(&test);
    plan.size = 1e30; // which changes the optimum by less than 1e-8
    test = make_case(&plan);
    for (gk_solver_kind kind = GK_SOLVER_AUTO; kind <= GK_SOLVER_LBFGS; kind++) {
        job *run = open_job(&test, kind, &rounding_kernel, NULL);
        solver->begin(run->state);
        gk_train_state state = run_to_end(run);
        GK_CHECK(state == GK_STALLED || (state == GK_CONVERGED && gap_of(run, optimum) <= 1e-6));
        close_job(run);
    }
    free_case(&test);
}

// Two classes' coefficients may have to differ by less than float64 can hold.
static void convergence_is_not_claimed_short_of_the_optimum(void) {
    for (size_t rows = 200; rows < 208; rows++) {
        check_no_false_claim((case_plan){"beyond float64", rows, 3, 3, 1e9, 1,
                                         rows % 2 ? FAR_AGREEING : FAR_OPPOSING, false});
    }
}

// Into a new job, through a file. It closes the old one.
static job *resumed(job *old, const char *path) {
    job *run = open_job(old->test, old->options.solver, old->objective.kernel, NULL);
    gk_output *output = gk_output_open(path);
    gk_model_writer writer = gk_model_writer_begin(output, 1);
    solver->transfer(old->state, &(gk_snapshot){&writer, NULL, &old->objective});
    gk_model_writer_end(&writer);
    gk_output_close(output);

    double *parameters = run->iterate.parameters;
    gk_get_vector(&old->objective, parameters, old->iterate.parameters);
    run->iterate = old->iterate;
    run->iterate.parameters = parameters;
    run->iterate.remaining = 0;
    gk_model_reader reader = gk_model_reader_open(path);
    solver->transfer(run->state, &(gk_snapshot){NULL, &reader, &run->objective});
    gk_model_reader_close(&reader);
    close_job(old);
    return run;
}

// Stops at every iteration in turn, as --max-iter would, and once more after the end.
static void check_resuming(const hard_case *test, gk_solver_kind kind, const char *path) {
    gk_set_thread_count(1);
    job *unbroken = open_job(test, kind, &rounding_kernel, NULL);
    solver->begin(unbroken->state);
    gk_train_state verdict = run_to_end(unbroken);

    gk_set_thread_count(3);
    job *run = open_job(test, kind, &rounding_kernel, NULL);
    solver->begin(run->state);
    for (size_t limit = 0; limit <= unbroken->iterate.iterations + 2; limit++) {
        run->options.max_iterations = limit;
        run_to_end(run);
        run = resumed(run, path);
    }
    GK_CHECK_EQUAL(run_to_end(run), verdict);
    GK_CHECK_EQUAL(run->iterate.iterations, unbroken->iterate.iterations);
    GK_CHECK(memcmp(run->iterate.parameters, unbroken->iterate.parameters,
                    gk_parameter_count(&run->problem) * sizeof(double)) == 0);
    close_job(run);
    close_job(unbroken);
    gk_set_thread_count(0);
}

static bool has_line(const char *path, const char *wanted) {
    FILE *file = fopen(path, "r");
    char line[64] = "";
    while (file && strcmp(line, wanted) != 0 && fgets(line, sizeof line, file)) {
    }
    return file && fclose(file) == 0 && strcmp(line, wanted) == 0;
}

static void neither_resuming_nor_threads_change_a_bit(void) {
    const char *path = "snapshot";
    gk_test_enter_scratch();
    for (size_t number = HEAVY; number < COUNT(plans); number += 2 * gk_test_sampling()) {
        check_resuming(&cases[number], GK_SOLVER_LBFGS, path);
    }
    check_resuming(&cases[FAR_VALUE], GK_SOLVER_AUTO, path);
    check_resuming(&cases[BY_CLASS], GK_SOLVER_LBFGS, path);
    GK_CHECK(has_line(path, "class-hessians\n"));
    gk_test_leave_scratch();
}

static void check_cuda_kernel(const gk_back_end *back_end, gk_gpu *gpu) {
    size_t taken = 0;
    for (size_t number = 0; number < COUNT(plans); number++) {
        gk_train_problem problem = problem_of(&cases[number]);
        problem.data.gpu = gpu;
        if (gk_back_end_for_logreg(&problem.data, back_end)) {
            check_case(number, back_end->logreg, gpu);
            taken++;
        }
        gk_train_problem_release(&problem);
    }
    GK_CHECK(taken > 0);
}

int main(void) {
    for (size_t number = 0; number < COUNT(plans); number++) {
        cases[number] = make_case(&plans[number]);
        optima[number] = textbook_optimum(&cases[number]);
    }
    GK_RUN(the_cpu_reaches_the_optimum);
    GK_RUN(low_precision_leads_to_the_same_optimum);
    GK_RUN(an_easy_problem_takes_one_float64_pass);
    GK_RUN(a_far_start_reaches_the_optimum);
    GK_RUN(convergence_is_not_claimed_short_of_the_optimum);
    GK_RUN(neither_resuming_nor_threads_change_a_bit);
    gk_test_each_cuda_kernel(GK_TRAINING, check_cuda_kernel, "reaches the optimum");
    for (size_t number = 0; number < COUNT(plans); number++) {
        free_case(&cases[number]);
    }
    return gk_test_finish();
}
