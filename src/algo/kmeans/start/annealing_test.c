// The default start of a large job, on rows whose best clusters are known.
#include "algo/kmeans/kmeans.h"
#include "algo/kmeans/kmeans_effort.h"
#include "algo/kmeans/start/coreset.h"
#include "common/memory.h"
#include "kernels/ref/distance.h"
#include "kernels/ref/minibatch_rules.h"
#include "testing/testing.h"

typedef struct {
    size_t count;
    size_t width;
    size_t k;
    float *values;
    double *centres;
    double *weights; // may be NULL
    bool cosine;
} planted;

// Centres are uniform within `extent` of the origin, and each row is one of them plus noise of
// variance 1. The rows are sorted by centre.
static planted plant(size_t count, size_t width, size_t k, double extent, uint64_t seed) {
    gk_test_random random = {seed};
    planted data = {count,
                    width,
                    k,
                    gk_alloc(count * width, sizeof(float)),
                    gk_alloc(k * width, sizeof(double)),
                    NULL,
                    false};
    for (size_t at = 0; at < k * width; at++) {
        data.centres[at] = (2 * gk_test_uniform(&random) - 1) * extent;
    }
    enum { NOISES = 1 << 16 };
    static float noises[NOISES];
    for (size_t at = 0; at < NOISES; at++) {
        noises[at] = (float)gk_test_normal(&random);
    }
    for (size_t row = 0; row < count; row++) {
        const double *centre = data.centres + row * k / count * width;
        for (size_t column = 0; column < width; column++) {
            data.values[row * width + column] =
                (float)centre[column] + noises[gk_test_bits(&random) % NOISES];
        }
    }
    return data;
}

static void discard(planted *data) {
    free(data->values);
    free(data->centres);
    free(data->weights);
}

static gk_kmeans_input input_of(const planted *data) {
    gk_rows rows = {
        .values = data->values, .type = GK_FLOAT32, .count = data->count, .width = data->width};
    return (gk_kmeans_input){
        gk_feature_space_fit(&rows, &(gk_space_options){.cosine = data->cosine}), data->weights,
        NULL};
}

static double inertia_from(const gk_kmeans_input *input, gk_kmeans_options options) {
    options.restarts = options.swaps = GK_BY_JOB_SIZE;
    options.tol = 1e-4;
    const gk_rows *rows = &input->space.rows;
    GK_CHECK(gk_kmeans_with_defaults(options, rows->count, rows->width).init == options.init);
    gk_device device = {.kind = GK_DEVICE_CPU};
    gk_kmeans_result result = gk_kmeans(input, &options, &device);
    double inertia = result.inertia;
    gk_kmeans_result_free(&result);
    return inertia;
}

// Within 0.5% of Lloyd's algorithm from the true centres, for each seed.
static void check_near_planted(planted data, uint64_t seeds, size_t max_iterations) {
    gk_kmeans_input input = input_of(&data);
    for (size_t cluster = 0; data.cosine && cluster < data.k; cluster++) {
        double *centre = data.centres + cluster * data.width;
        double norm = gk_norm(centre, data.width);
        for (size_t column = 0; column < data.width; column++) {
            centre[column] /= norm;
        }
    }
    double best = inertia_from(
        &input, (gk_kmeans_options){data.k, GK_INIT_GIVEN, data.centres, .max_iterations = 300});
    for (uint64_t seed = 0; seed < seeds; seed++) {
        double found = inertia_from(&input, (gk_kmeans_options){data.k, GK_INIT_AUTO, .seed = seed,
                                                                .max_iterations = max_iterations});
        GK_CHECK_THAT(found <= 1.005 * best, "seed %d: inertia %.9g against %.9g", (int)seed, found,
                      best);
    }
    gk_feature_space_free(&input.space);
    discard(&data);
}

static void finds_256_blobs_in_128_columns(void) {
    check_near_planted(plant(200000, 128, 256, 1.7, 1), 1, 300);
}

static void finds_100_blobs_in_16_columns(void) {
    check_near_planted(plant(100000, 16, 100, 10, 2), 1, 300);
}

static void finds_100_blobs_in_2_columns(void) {
    check_near_planted(plant(200000, 2, 100, 100, 3), 2, 300);
}

static void finds_blobs_too_tight_for_int8(void) {
    check_near_planted(plant(30000, 24, 60, 3000, 4), 1, 0);
}

// Half of the blobs lie a billion away, where float32 has steps of 64.
static void finds_blobs_too_tight_for_float32(void) {
    planted data = plant(80000, 2, 60, 30, 9);
    gk_kmeans_input near = input_of(&data);
    gk_kmeans_options options = {data.k, GK_INIT_AUTO, .max_iterations = 300};
    double *values = gk_alloc(data.count * data.width, sizeof *values);
    for (size_t at = 0; at < data.count * data.width; at++) {
        values[at] = data.values[at] + (at < data.count ? 1e9 : 0);
    }
    gk_rows rows = {.values = values, .type = GK_FLOAT64, .count = data.count, .width = data.width};
    gk_kmeans_input far = {gk_feature_space_fit(&rows, &(gk_space_options){0}), NULL, NULL};
    GK_CHECK(inertia_from(&far, options) < 1.5 * inertia_from(&near, options));
    gk_feature_space_free(&far.space);
    gk_feature_space_free(&near.space);
    free(values);
    discard(&data);
}

static void finds_blobs_by_direction(void) {
    planted data = plant(30000, 24, 60, 4, 5);
    for (size_t at = 0; at < data.count * data.width; at++) {
        data.values[at] *= (float)(1 + at / data.width % 100);
    }
    data.cosine = true;
    check_near_planted(data, 1, 0);
}

// Most rows are scattered widely, and weigh nothing or next to it.
static void follows_the_weights(void) {
    planted data = plant(150000, 4, 30, 100, 6);
    data.weights = gk_alloc(data.count, sizeof *data.weights);
    gk_test_random random = {6};
    for (size_t row = 0; row < data.count; row++) {
        data.weights[row] = row % 3 == 0   ? 1 + 9 * gk_test_uniform(&random)
                            : row % 3 == 1 ? 1e-9
                                           : 0;
        data.values[row * data.width] += row % 3 ? (float)(1000 * gk_test_uniform(&random)) : 0;
    }
    check_near_planted(data, 1, 0);
}

// A row that shares a centroid with the others costs more than all of those do.
static void finds_8_far_rows_among_2_million_from_every_seed(void) {
    enum { FAR_ROWS = 8, SEEDS = 20 };
    planted data = plant(2000000, 2, 1, 0, 7);
    for (size_t far = 0; far < FAR_ROWS; far++) {
        float *row = data.values + (far * 249989 + 77) * data.width;
        float distance = far == 2 ? 1e30F : 5000;
        row[0] = distance * cosf((float)far + 0.3F);
        row[1] = distance * sinf((float)far + 0.3F);
    }
    gk_kmeans_input input = input_of(&data);
    for (uint64_t seed = 0; seed < SEEDS; seed += gk_test_sampling()) {
        double found = inertia_from(
            &input, (gk_kmeans_options){12, GK_INIT_AUTO, .seed = seed, .max_iterations = 1});
        GK_CHECK_THAT(found < (double)data.count, "seed %d: inertia %.9g", (int)seed, found);
    }
    gk_feature_space_free(&input.space);
    discard(&data);
}

static void does_as_well_as_plus_plus_under_heavy_tails(void) {
    planted data = plant(60000, 20, 1, 0, 10);
    for (size_t at = 0; at < data.count * data.width; at++) {
        data.values[at] = expf(2 * data.values[at]);
    }
    gk_kmeans_input input = input_of(&data);
    double excess = 0;
    for (uint64_t seed = 0; seed < 3; seed += gk_test_sampling()) {
        gk_kmeans_options options = {40, GK_INIT_AUTO, .seed = seed, .max_iterations = 300};
        excess += inertia_from(&input, options);
        options.init = GK_INIT_PLUS_PLUS;
        excess -= inertia_from(&input, options);
    }
    GK_CHECK_THAT(excess <= 0, "the inertia is higher by %g in all", excess);
    gk_feature_space_free(&input.space);
    discard(&data);
}

// With one cluster too few for the distinct rows, the best that can be done is to merge the
// closest.
static void merges_the_closest_two_of_many_copied_rows(void) {
    enum { DISTINCT = 120, COPIES = 128, WIDTH = 24, SEEDS = 2 };
    planted data = plant((size_t)DISTINCT * COPIES, WIDTH, DISTINCT, 1, 11);
    for (size_t at = 0; at < data.count * WIDTH; at++) {
        data.values[at] = (float)data.centres[at / WIDTH / COPIES * WIDTH + at % WIDTH];
    }
    double closest = INFINITY;
    for (size_t a = 0; a < DISTINCT; a++) {
        for (size_t b = 0; b < a; b++) {
            closest = fmin(closest, gk_distance(GK_SQUARED, data.centres + a * WIDTH,
                                                data.centres + b * WIDTH, WIDTH));
        }
    }
    gk_kmeans_input input = input_of(&data);
    double total = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        total += inertia_from(&input, (gk_kmeans_options){DISTINCT - 1, GK_INIT_AUTO, .seed = seed,
                                                          .max_iterations = 300});
    }
    GK_CHECK_NEAR(total / SEEDS / (closest * COPIES / 2), 1, 0.02);
    gk_feature_space_free(&input.space);
    discard(&data);
}

static void a_coreset_weighs_what_its_rows_do(void) {
    planted data = plant(300000, 1, 3, 0, 8);
    for (size_t row = 0; row < data.count / 3; row++) {
        data.values[row] += 50; // these are drawn more often, and must weigh less
    }
    gk_kmeans_input input = input_of(&data);
    gk_coreset coreset = gk_draw_coreset(&(gk_kmeans_problem){input.space.rows, .k = 2}, 1);
    double points[2] = {0};
    double weights[2] = {0};
    for (size_t index = 0; index < coreset.count; index++) {
        bool is_far = coreset.rows[index] < data.count / 3;
        points[is_far]++;
        weights[is_far] += coreset.weights[gk_point_of(&coreset, index)];
    }
    GK_CHECK_NEAR((double)coreset.count / (double)gk_coreset_size(data.count, 2), 0.95, 0.07);
    GK_CHECK(points[true] > 1.5 * points[false]);
    GK_CHECK_NEAR(weights[true] / weights[false], 0.5, 0.02);
    gk_coreset_free(&coreset);
    gk_feature_space_free(&input.space);
    discard(&data);
}

int main(void) {
    GK_RUN(a_coreset_weighs_what_its_rows_do);
    if (gk_test_sampling() == 1) { // these take the same paths as the smaller ones below
        GK_RUN(finds_256_blobs_in_128_columns);
        GK_RUN(finds_100_blobs_in_16_columns);
        GK_RUN(finds_100_blobs_in_2_columns);
    }
    GK_RUN(finds_blobs_too_tight_for_int8);
    GK_RUN(finds_blobs_too_tight_for_float32);
    GK_RUN(finds_blobs_by_direction);
    GK_RUN(follows_the_weights);
    GK_RUN(does_as_well_as_plus_plus_under_heavy_tails);
    GK_RUN(merges_the_closest_two_of_many_copied_rows);
    GK_RUN(finds_8_far_rows_among_2_million_from_every_seed);
    return gk_test_finish();
}
