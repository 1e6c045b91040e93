// The reference's mini-batch steps against long double, and every back end against the reference.
#include "algo/kmeans/start/coreset.h"
#include "kernels/kmeans_problem.h"
#include "kernels/ref/minibatch.h"
#include "model/feature_space.h"
#include "runtime/region.h"
#include "testing/back_ends.h"
#include "testing/hard_data.h"

typedef struct {
    size_t rows;
    size_t width;
    size_t k;
} shape;

// Around the edges of tiles, classes, panels and the card's blocks of columns.
static const shape shapes[] = {{700, 1, 2},    {500, 17, 7},  {1100, 64, 129}, {300, 130, 33},
                               {2100, 3, 300}, {200, 530, 9}, {24, 4400, 3}};

enum {
    SHAPES = sizeof shapes / sizeof *shapes,
    CASES = 2 * GK_HARD_KINDS + SHAPES,
    BATCHES = 3,
    STAGES = 6,
};

typedef struct {
    void *values;
    gk_feature_space space;
    gk_bulk bulk;
    double *centre;
    size_t *chosen;
    int32_t *weights;
    gk_minibatch_problem problem;
} fixture;

static fixture open_case(size_t number) {
    shape size = shapes[number % SHAPES];
    gk_hard_data data = {number < SHAPES ? GK_HARD_BLOBS : (number - SHAPES) / 2,
                         number % 3 ? GK_FLOAT32 : GK_FLOAT64, number};
    bool is_int8 = number < SHAPES || number % 2;
    gk_test_context("case %zu, %s, %zu x %zu, k = %zu, %s", number, gk_hard_name(data.kind),
                    size.rows, size.width, size.k, is_int8 ? "int8" : "float32");
    fixture test = {.values = gk_alloc(size.rows * size.width, sizeof(double)),
                    .centre = gk_alloc(size.width, sizeof(double))};
    gk_hard_fill(data, 0, size.rows, size.width, test.values);
    gk_rows rows = {
        .values = test.values, .type = data.type, .count = size.rows, .width = size.width};
    bool spherical = number % 5 == 3;
    test.space = gk_feature_space_fit(&rows, &(gk_space_options){.cosine = spherical});
    test.bulk = gk_bulk_of(&test.space.rows);
    gk_coreset coreset = {.count = size.rows, .batches = BATCHES, .key = number};
    if (number % 4 == 2) {
        coreset.count = size.rows / 2;
        coreset.rows = test.chosen = gk_alloc(coreset.count, sizeof(size_t));
        coreset.weights = test.weights = gk_alloc(coreset.count, sizeof(int32_t));
        for (size_t at = 0; at < coreset.count; at++) {
            test.chosen[at] = 2 * at + at % 3 / 2;
            test.weights[at] = at == 5 ? 1 << 29 : 1 + (int32_t)(gk_random_at(number, at) % 99999);
        }
    }
    gk_point_format format = is_int8
                                 ? gk_int8_format(test.space.columns, size.width, test.centre)
                                 : gk_float32_format(test.space.columns, size.width, &test.bulk);
    test.problem =
        (gk_minibatch_problem){.coreset = coreset,
                               .format = format,
                               .points = gk_make_points(&test.space.rows, &coreset, &format),
                               .k = size.k,
                               .spherical = spherical};
    return test;
}

static void close_case(fixture *test) {
    gk_free_big((void *)test->problem.points);
    gk_feature_space_free(&test->space);
    free(test->bulk.medians);
    free(test->centre);
    free(test->chosen);
    free(test->weights);
    free(test->values);
}

static void *open_on_first_points(const gk_minibatch_kernel *kernel,
                                  const gk_minibatch_problem *problem) {
    void *state = kernel->open(problem);
    gk_relocation *places = gk_alloc(problem->k, sizeof *places);
    for (uint32_t cluster = 0; cluster < problem->k; cluster++) {
        places[cluster] = (gk_relocation){cluster, GK_NOBODY, cluster};
    }
    kernel->relocate(state, places, problem->k);
    free(places);
    return state;
}

static void run_pass(const gk_minibatch_kernel *kernel, void *state, const gk_coreset *coreset,
                     gk_minibatch_step step) {
    for (size_t batch = 0; batch < coreset->batches; batch++) {
        step.first = gk_batch_start(coreset, batch);
        step.count = gk_batch_start(coreset, batch + 1) - step.first;
        step.deal = batch;
        kernel->step(state, &step);
        step.decay = step.kind == GK_STEP_AVERAGE ? step.decay : 1;
    }
}

static uint64_t digest_of(const void *bytes, size_t length) {
    uint64_t digest = 0;
    for (size_t at = 0; at < length; at += sizeof(uint32_t)) {
        uint32_t word;
        memcpy(&word, (const char *)bytes + at, sizeof word);
        digest = gk_scramble(digest + word + 1);
    }
    return digest;
}

typedef struct {
    uint64_t summaries[STAGES];
    uint64_t means[STAGES];
} transcript;

// Every kind of step, with both kinds of relocation between them.
static transcript run_stages(const gk_minibatch_kernel *kernel,
                             const gk_minibatch_problem *problem) {
    static const gk_minibatch_step steps[STAGES] = {{GK_STEP_AVERAGE, .sweeps = true, .decay = 0.3},
                                                    {GK_STEP_AVERAGE, .sweeps = true, .decay = 0.7},
                                                    {GK_STEP_AVERAGE, .decay = 0.9},
                                                    {GK_STEP_RECOUNT, .decay = 0},
                                                    {GK_STEP_HARTIGAN, .decay = 1},
                                                    {GK_STEP_HARTIGAN, .decay = 1}};
    size_t k = problem->k;
    size_t mean_bytes = k * gk_point_pitch(&problem->format) * sizeof(float);
    gk_cluster_summary *summaries = gk_alloc(k, sizeof *summaries);
    float *means = gk_alloc(mean_bytes, 1);
    void *state = open_on_first_points(kernel, problem);
    transcript found;
    for (uint32_t stage = 0; stage < STAGES; stage++) {
        run_pass(kernel, state, &problem->coreset, steps[stage]);
        kernel->summarise(state, summaries);
        for (uint32_t cluster = 0; stage < 2 && cluster + 1 < k; cluster += 5) {
            gk_relocation relocation = {cluster + stage, cluster + 1 - stage,
                                        (cluster + stage) % 2 ? GK_NOBODY
                                                              : summaries[cluster].farthest};
            kernel->relocate(state, &relocation, 1);
        }
        kernel->get_means(state, means);
        found.summaries[stage] = digest_of(summaries, k * sizeof *summaries);
        found.means[stage] = digest_of(means, mean_bytes);
    }
    kernel->close(state);
    free(means);
    free(summaries);
    return found;
}

static void check_stages(size_t number, const gk_minibatch_kernel *kernel,
                         const gk_minibatch_problem *problem) {
    static transcript expected[CASES];
    static bool is_known[CASES];
    if (!is_known[number]) {
        expected[number] = run_stages(&gk_minibatch_ref_kernel, problem);
        is_known[number] = true;
    }
    transcript found = run_stages(kernel, problem);
    bool agrees = true;
    for (int stage = 0; agrees && stage < STAGES; stage++) {
        agrees = GK_CHECK_THAT(found.summaries[stage] == expected[number].summaries[stage],
                               "the summaries of stage %d", stage);
        agrees &= GK_CHECK_THAT(found.means[stage] == expected[number].means[stage],
                                "the means of stage %d", stage);
    }
}

// The card makes the points from rows that Lloyd's back end has there.
static void check_loan(size_t number, const gk_kmeans_kernel *lender, const fixture *test) {
    gk_kmeans_problem rows = {.rows = test->space.rows, .k = 2, .gpu = test->problem.gpu};
    size_t culprit = 0;
    if (!gk_kmeans_lay_out(&rows, test->space.columns, &culprit) ||
        lender->suits(&rows) == GK_UNABLE) {
        return;
    }
    void *state = lender->open(&rows);
    gk_card_loan loan = lender->lend(state);
    gk_minibatch_problem problem = test->problem;
    problem.loan = &loan;
    problem.points = NULL;
    check_stages(number, lender->minibatch, &problem);
    lender->close(state);
}

static void run_cases(const gk_back_end *back_end, gk_gpu *gpu) {
    for (size_t number = 0; number < CASES; number++) {
        fixture test = open_case(number);
        test.problem.gpu = gpu;
        check_stages(number, back_end->kmeans->minibatch, &test.problem);
        if (gpu) {
            check_loan(number, back_end->kmeans, &test);
        }
        close_case(&test);
    }
}

static long double point_value(const gk_minibatch_problem *problem, size_t point, size_t column) {
    size_t at = point * gk_point_pitch(&problem->format) + column;
    return problem->format.levels ? (float)((const int8_t *)problem->points)[at]
                                  : ((const float *)problem->points)[at];
}

static long double between_points(const gk_minibatch_problem *problem, size_t a, size_t b) {
    long double sum = 0;
    for (size_t column = 0; column < problem->format.width; column++) {
        long double difference = point_value(problem, a, column) - point_value(problem, b, column);
        sum += difference * difference;
    }
    return sum;
}

// With every cluster on a point and no mass, the first step is one of Lloyd's algorithm.
static void check_first_step(const gk_minibatch_problem *problem) {
    const gk_minibatch_kernel *ref = &gk_minibatch_ref_kernel;
    size_t pitch = gk_point_pitch(&problem->format);
    size_t count = gk_batch_start(&problem->coreset, 1);
    gk_cluster_summary *summaries = gk_alloc(problem->k, sizeof *summaries);
    float *means = gk_alloc(problem->k, pitch * sizeof *means);
    void *state = open_on_first_points(ref, problem);
    ref->step(state, &(gk_minibatch_step){GK_STEP_AVERAGE, true, 0, count, .decay = 1});
    ref->summarise(state, summaries);
    ref->get_means(state, means);
    ref->close(state);

    size_t *nearest = gk_alloc_zeroed(count, sizeof *nearest);
    for (size_t point = 0; point < count; point++) {
        for (size_t cluster = 1; cluster < problem->k; cluster++) {
            bool is_nearer = between_points(problem, point, cluster) <
                             between_points(problem, point, nearest[point]);
            nearest[point] = is_nearer ? cluster : nearest[point];
        }
    }
    for (size_t cluster = 0; cluster < problem->k; cluster++) {
        long double weight = 0;
        long double cost = 0;
        long double sum = 0;
        size_t column = cluster % problem->format.width;
        for (size_t point = 0; point < count; point++) {
            int32_t own = problem->coreset.weights ? problem->coreset.weights[point] : 1;
            own = nearest[point] == cluster ? own : 0;
            weight += own;
            cost += own * between_points(problem, point, cluster);
            sum += own * point_value(problem, point, column);
        }
        double extent = problem->format.levels ? problem->format.levels : GK_MOST_POINT_VALUE;
        GK_CHECK_NEAR(summaries[cluster].weight, (double)weight, 0);
        GK_CHECK_NEAR(summaries[cluster].cost, (double)cost, (double)cost * 1e-5);
        GK_CHECK_NEAR(means[cluster * pitch + column], (double)(sum / weight), extent * 1e-5);
    }
    free(nearest);
    free(means);
    free(summaries);
}

static void points_join_the_nearest_centroid_which_moves_to_their_mean(void) {
    static const size_t numbers[] = {1, 2, 5, 6, 8, 10}; // int8 and float32, weighted and not
    for (size_t at = 0; at < sizeof numbers / sizeof *numbers; at++) {
        fixture test = open_case(numbers[at]);
        test.problem.spherical = false;
        check_first_step(&test.problem);
        close_case(&test);
    }
}

static void every_row_becomes_one_point(void) {
    enum { MOST = 100 };
    for (size_t count = 7; count < MOST; count++) {
        gk_coreset coreset = {.count = count, .batches = 7, .key = count};
        int uses[MOST] = {0};
        for (size_t index = 0; index < count; index++) {
            size_t point = gk_point_of(&coreset, index);
            GK_CHECK(point < count && uses[point]++ == 0);
        }
    }
}

// 0 and 4 | 7: the 4 is nearer to its own mean, 2, yet moving it takes the inertia from 8 to 4.5.
static void hartigan_moves_a_point_that_lloyd_would_leave(void) {
    const gk_minibatch_kernel *ref = &gk_minibatch_ref_kernel;
    const float points[][4] = {{2}, {7}, {0}, {4}, {7}};
    gk_minibatch_problem problem = {.coreset = {.count = 5, .batches = 1},
                                    .format = {&(double){0}, 1, 0, 1},
                                    .points = points,
                                    .k = 2};
    void *state = open_on_first_points(ref, &problem);
    float means[2][4];
    ref->step(state, &(gk_minibatch_step){GK_STEP_AVERAGE, true, 2, 3, .decay = 1});
    ref->get_means(state, means[0]);
    GK_CHECK(means[0][0] == 2 && means[1][0] == 7);
    ref->step(state, &(gk_minibatch_step){GK_STEP_HARTIGAN, false, 2, 3, .decay = 1});
    ref->get_means(state, means[0]);
    GK_CHECK(means[0][0] == 0 && means[1][0] == 5.5);
    ref->close(state);
}

int main(void) {
    const char *claim = "gives the reference's bits";
    GK_RUN(every_row_becomes_one_point);
    GK_RUN(points_join_the_nearest_centroid_which_moves_to_their_mean);
    GK_RUN(hartigan_moves_a_point_that_lloyd_would_leave);
    gk_test_each_cuda_kernel(GK_CLUSTERING, run_cases, claim);
    gk_test_each_isa(run_cases, claim);
    return gk_test_finish();
}
