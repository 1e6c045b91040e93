// Every back end against the reference, bit for bit, on hard data of odd shapes.
//
// GK_KERNEL=name tests one back end, and GK_TEST_CASE=N runs one case.
#include "common/memory.h"
#include "kernels/kmeans_problem.h"
#include "kernels/ref/kmeans.h"
#include "rows/row_access.h"
#include "rows/scaling.h"
#include "testing/back_ends.h"
#include "testing/hard_data.h"
#include "testing/testing.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { RANDOM_CASES = 240, ITERATIONS = 3, SEEDING_STEPS = 8, RESTART_STEP = 6 };

typedef struct {
    size_t rows;
    size_t width;
    size_t k;
} shape;

// Beyond the work that a random case may take: several tiles in every direction at once.
static const shape large_shapes[] = {
    {4500, 128, 257}, {2100, 64, 1025}, {700, 321, 385}, {300, 769, 260},
    {130, 4097, 129}, {1300, 256, 256}, {70001, 16, 32}, {40000, 3, 7},
    {36000, 40, 20},  {3000, 13, 1100}, {300, 40, 2100},
};

typedef struct {
    size_t number;
    gk_hard_data data;
    gk_scale scale_kind;
    gk_kmeans_problem problem;
    void *values;
    double *weights;
    double *shift;
    double *scale;
    gk_row_norms norms;
    gk_column_stats *columns;
} test_case;

static shape draw_shape(size_t number, gk_random *stream) {
    static const size_t widths[] = {1,   2,   3,   4,   5,   7,   8,   9,   12,  15,  16,
                                    17,  31,  32,  33,  63,  64,  65,  100, 127, 128, 129,
                                    192, 255, 256, 257, 319, 320, 321, 513, 784, 4097};
    static const size_t ks[] = {1,  2,  3,   5,   8,   10,  16,  17,  31,  32,  33,
                                64, 65, 127, 128, 129, 255, 256, 257, 384, 513, 1030};
    static const size_t counts[] = {1,   2,   3,   15,  31,  33,   63,   64,   65,  127,
                                    128, 129, 255, 257, 500, 1000, 1025, 2049, 4100};
    const size_t most_work = 3000000;
    if (number >= RANDOM_CASES) {
        return large_shapes[number - RANDOM_CASES];
    }
    // Every width is met; the rest is drawn until the reference can do it quickly.
    shape drawn = {.width = widths[number % COUNT(widths)]};
    do {
        drawn.k = ks[gk_random_below(stream, COUNT(ks))];
        drawn.rows = counts[gk_random_below(stream, COUNT(counts))];
    } while (drawn.rows * drawn.k * (drawn.width + 16) > most_work ||
             (drawn.rows < drawn.k && gk_random_below(stream, 8) != 0));
    return drawn;
}

static void fit_scaling(test_case *test) {
    gk_rows *rows = &test->problem.rows;
    gk_column_stats *columns = gk_column_stats_of(rows);
    test->shift = gk_alloc(rows->width, sizeof(double));
    test->scale = gk_alloc(rows->width, sizeof(double));
    gk_scaling_fit(test->scale_kind, columns, rows->width, NULL, NULL, test->shift, test->scale);
    rows->shift = test->shift;
    rows->scale = test->scale;
    free(columns);
}

static test_case make_case(size_t number) {
    gk_random stream = gk_random_stream(1, 0, number);
    shape size = draw_shape(number, &stream);
    test_case test = {.number = number};
    test.data.kind = (gk_hard_kind)((number + number / 96) % GK_HARD_KINDS);
    test.data.type = gk_random_below(&stream, 2) ? GK_FLOAT32 : GK_FLOAT64;
    test.data.seed = gk_random_bits(&stream);
    test.values = gk_alloc(size.rows * size.width, gk_value_size(test.data.type));
    gk_hard_fill(test.data, 0, size.rows, size.width, test.values);

    gk_kmeans_problem *problem = &test.problem;
    problem->rows = (gk_rows){
        .values = test.values, .type = test.data.type, .count = size.rows, .width = size.width};
    problem->k = size.k;
    problem->seed_trials = number % 16 == 1 ? GK_SEED_MAX_TRIALS : 1 + gk_random_below(&stream, 9);
    if (gk_random_below(&stream, 5) == 0) {
        test.scale_kind = gk_random_below(&stream, 2) ? GK_SCALE_STANDARD : GK_SCALE_MINMAX;
        fit_scaling(&test);
    }
    if (gk_random_below(&stream, 5) == 0) {
        test.norms = gk_row_norms_of(&problem->rows);
        problem->rows.norms = test.norms.norms;
        problem->spherical = true;
    }
    if (gk_random_below(&stream, 4) == 0) {
        problem->weights = test.weights = gk_alloc(size.rows, sizeof(double));
        gk_hard_weights(test.data.seed, size.rows, test.weights);
    }
    problem->columns = test.columns = gk_column_stats_of(&problem->rows);
    size_t culprit = 0;
    GK_CHECK(gk_kmeans_lay_out(problem, test.columns, &culprit));
    return test;
}

static void free_case(test_case *test) {
    free(test->values);
    free(test->weights);
    free(test->shift);
    free(test->scale);
    free(test->columns);
    gk_row_norms_free(&test->norms);
}

// The reference's answers in the order in which they came, for the other back ends to repeat.
typedef struct {
    double *items;
    size_t count;
    size_t capacity;
} transcript;

typedef struct {
    const test_case *test;
    const gk_kmeans_kernel *kernel;
    void *state;
    transcript *expected;
    bool recording;
    size_t position;
    bool diverged;
    const char *stage;
    size_t round;
} run;

// Only the first difference is reported, since the rest follow from it.
static void expect(run *run, const char *what, const double *items, size_t count) {
    transcript *expected = run->expected;
    if (run->recording) {
        expected->items =
            gk_grow(expected->items, &expected->capacity, expected->count + count, sizeof *items);
        memcpy(expected->items + expected->count, items, count * sizeof *items);
        expected->count += count;
        return;
    }
    const double *wanted = expected->items + run->position;
    run->position += count;
    size_t differing = 0;
    size_t first = 0;
    for (size_t at = count; !run->diverged && at-- > 0;) {
        if (gk_bits_of(items[at]) != gk_bits_of(wanted[at])) {
            differing++;
            first = at;
        }
    }
    run->diverged |= !GK_CHECK_THAT(
        differing == 0, "%s %zu: %zu of %zu %s differ; item %zu is %.17g, not %.17g", run->stage,
        run->round, differing, count, what, first, items[first], wanted[first]);
}

static void expect_one(run *run, const char *what, double item) {
    expect(run, what, &item, 1);
}

static void check_seeding(run *run, gk_random *stream) {
    const gk_kmeans_problem *problem = &run->test->problem;
    size_t blocks = (problem->rows.count + GK_SEED_BLOCK - 1) / GK_SEED_BLOCK;
    double *block_sums = gk_alloc(problem->seed_trials * blocks, sizeof *block_sums);
    run->stage = "seeding step";
    for (run->round = 0; run->round < SEEDING_STEPS; run->round++) {
        bool first = run->round == 0 || run->round == RESTART_STEP;
        size_t trials = first             ? 1
                        : run->round == 3 ? 1 + gk_random_below(stream, problem->seed_trials)
                                          : problem->seed_trials;
        size_t candidates[GK_SEED_MAX_TRIALS];
        for (size_t trial = 0; trial < trials; trial++) {
            candidates[trial] = gk_random_below(stream, problem->rows.count);
        }
        run->kernel->seed_try(run->state, candidates, trials, first, block_sums);
        expect(run, "block sums", block_sums, trials * blocks);
        size_t chosen = trials > 1 ? gk_random_below(stream, trials) : 0;
        const double *kept = run->kernel->seed_keep(run->state, chosen);
        expect(run, "potentials", kept, problem->rows.count);
    }
    free(block_sums);
}

static void check_assignment(run *run, bool measures) {
    size_t count = run->test->problem.rows.count;
    size_t rechecked = run->kernel->assign(run->state);
    GK_CHECK_THAT(rechecked <= count, "%zu rows were rechecked", rechecked);

    gk_cluster *labels = gk_alloc(count, sizeof *labels);
    double *items = gk_alloc(count, sizeof *items);
    run->kernel->fetch(run->state, labels, NULL);
    for (size_t row = 0; row < count; row++) {
        items[row] = labels[row];
    }
    expect(run, "labels", items, count);
    if (measures && !run->diverged) {
        double inertia = gk_total_value(run->kernel->measure(run->state));
        run->kernel->fetch(run->state, NULL, items);
        expect(run, "distances", items, count);
        expect_one(run, "inertias", inertia);
    }
    free(items);
    free(labels);
}

static void check_accumulation(run *run, double *weights) {
    size_t moved = run->kernel->accumulate(run->state, weights);
    expect_one(run, "counts of moved rows", (double)moved);
    expect(run, "cluster weights", weights, run->test->problem.k);
}

// Centroids start on random rows, so some coincide. One may lie far outside the data, as a file of
// centroids can have it.
static void set_start(run *run, gk_random *stream, bool with_stray, double *centroids) {
    const gk_kmeans_problem *problem = &run->test->problem;
    size_t width = problem->rows.width;
    for (size_t cluster = 0; cluster < problem->k; cluster++) {
        size_t row = gk_random_below(stream, problem->rows.count);
        gk_rows_load(&problem->rows, row, 1, centroids + cluster * width);
    }
    if (with_stray && !problem->spherical) {
        double *value = &centroids[gk_random_below(stream, problem->k * width)];
        *value = *value * 1e6 + (run->test->data.kind == GK_HARD_TINY ? 1 : 1e4);
    }
    run->kernel->set_centroids(run->state, centroids);
}

static void check_iterations(run *run, gk_random *stream) {
    const gk_kmeans_problem *problem = &run->test->problem;
    double *centroids = gk_alloc(problem->k * problem->rows.width, sizeof *centroids);
    double *per_cluster = gk_alloc(problem->k, sizeof *per_cluster);
    run->kernel->prepare(run->state);
    run->stage = "iteration";
    for (run->round = 0; run->round < ITERATIONS && !run->diverged; run->round++) {
        bool restarts = run->round == ITERATIONS - 1 && run->test->number % 3 == 0;
        if (run->round == 0 || restarts) {
            set_start(run, stream, restarts, centroids);
        }
        check_assignment(run, run->round != 1);
        if (run->diverged) {
            break; // a label that is out of range could crash what follows
        }
        check_accumulation(run, per_cluster);
        if (run->round == 1) {
            size_t row = gk_random_below(stream, problem->rows.count);
            run->kernel->relabel(run->state, row, (gk_cluster)gk_random_below(stream, problem->k));
            check_accumulation(run, per_cluster);
        }
        run->kernel->update(run->state, per_cluster);
        run->kernel->get_centroids(run->state, centroids);
        expect(run, "centroid values", centroids, problem->k * problem->rows.width);
        expect(run, "shifts", per_cluster, problem->k);
    }
    free(per_cluster);
    free(centroids);
}

static void run_case(const test_case *test, const gk_kmeans_kernel *kernel, gk_gpu *gpu,
                     transcript *expected) {
    static const char *const scalings[] = {"", " standard", " minmax"};
    gk_kmeans_problem problem = test->problem;
    problem.gpu = gpu;
    gk_test_context("case %zu: %s %s, %zu rows x %zu, k %zu, %d limbs, %zu trials%s%s%s%s",
                    test->number, gk_hard_name(test->data.kind),
                    test->data.type == GK_FLOAT32 ? "f32" : "f64", problem.rows.count,
                    problem.rows.width, problem.k, problem.value_layout.limbs, problem.seed_trials,
                    scalings[test->scale_kind], problem.spherical ? " cosine" : "",
                    problem.weights ? " weighted" : "", problem.forces_int8 ? " in int8" : "");
    run run = {.test = test,
               .kernel = kernel,
               .state = kernel->open(&problem),
               .expected = expected,
               .recording = kernel == &gk_kmeans_ref_kernel};
    if (!GK_CHECK(run.state != NULL)) {
        return;
    }
    gk_random stream = gk_random_stream(2, 0, test->number);
    check_seeding(&run, &stream);
    run.diverged = false; // the iterations do not depend on the seeding
    check_iterations(&run, &stream);
    kernel->close(run.state);
}

enum { CASES = RANDOM_CASES + COUNT(large_shapes) };

static test_case cases[CASES];
static transcript transcripts[CASES];

static void the_reference_runs_every_case(void) {
    for (size_t number = 0; number < CASES; number++) {
        if (gk_test_takes_case(number)) {
            cases[number] = make_case(number);
            run_case(&cases[number], &gk_kmeans_ref_kernel, NULL, &transcripts[number]);
        }
    }
}

static void run_cases(const gk_back_end *back_end, gk_gpu *gpu) {
    size_t taken = 0;
    for (size_t number = 0; number < CASES; number++) {
        gk_kmeans_problem problem = cases[number].problem;
        problem.gpu = gpu;
        if (cases[number].values && gk_back_end_for_kmeans(&problem, back_end)) {
            run_case(&cases[number], back_end->kmeans, gpu, &transcripts[number]);
            if (gpu) {
                test_case in_int8 = cases[number];
                in_int8.problem.forces_int8 = true;
                run_case(&in_int8, back_end->kmeans, gpu, &transcripts[number]);
            }
            taken++;
        }
    }
    GK_CHECK(taken > 0 || getenv("GK_TEST_CASE"));
}

int main(void) {
    const char *claim = "gives the reference's bits";
    GK_RUN(the_reference_runs_every_case);
    gk_test_each_cuda_kernel(GK_CLUSTERING, run_cases, claim);
    gk_test_each_isa(run_cases, claim);
    for (size_t number = 0; number < CASES; number++) {
        free_case(&cases[number]);
        free(transcripts[number].items);
    }
    return gk_test_finish();
}
