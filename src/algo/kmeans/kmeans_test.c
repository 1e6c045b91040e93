// What the command line cannot reach: the probabilities of random choices, and --verify catching a
// fault.
#include "algo/kmeans/kmeans.h"
#include "algo/kmeans/kmeans_verify.h"
#include "algo/kmeans/start/seeding.h"
#include "algo/kmeans/start/splits.h"
#include "algo/kmeans/visited.h"
#include "kernels/kmeans_problem.h"
#include "kernels/ref/kmeans.h"
#include "testing/hard_data.h"
#include "testing/testing.h"

static gk_kmeans_problem one_column_problem(const double *values, const double *weights,
                                            size_t count, size_t k) {
    gk_kmeans_problem problem = {
        .rows = {.values = values, .type = GK_FLOAT64, .count = count, .width = 1},
        .weights = weights,
        .k = k};
    gk_column_stats *columns = gk_column_ranges_of(&problem.rows);
    size_t culprit = 0;
    GK_CHECK(gk_kmeans_lay_out(&problem, columns, &culprit));
    free(columns);
    return problem;
}

// With one trial it is plain k-means++, whose probabilities are known. The rows lie in different
// blocks.
static void seeds_are_drawn_by_weight_times_squared_distance(void) {
    enum { ROWS = 200, DRAWS = 6000 };
    double values[ROWS] = {[0] = 0, [70] = 1, [199] = 2, [100] = 3};
    double weights[ROWS] = {[0] = 1e9, [70] = 2, [199] = 1};
    gk_kmeans_engine engine = {.problem = one_column_problem(values, weights, ROWS, 2),
                               .kernel = &gk_kmeans_ref_kernel};
    engine.problem.seed_trials = 1;
    engine.state = engine.kernel->open(&engine.problem);
    double shares[4] = {0};
    for (uint64_t seed = 0; seed < DRAWS; seed++) {
        double centroids[2];
        gk_seed_plus_plus(&engine, gk_random_stream(seed, 0, 0), centroids);
        GK_CHECK_NEAR(centroids[0], 0, 0);
        shares[(int)centroids[1]] += 1.0 / DRAWS;
    }
    GK_CHECK(shares[0] == 0 && shares[3] == 0);
    GK_CHECK_NEAR(shares[1], 1.0 / 3, 0.025);
    engine.kernel->close(engine.state);
}

static void random_seeds_differ_even_among_duplicates(void) {
    enum { ROWS = 5000 };
    static double values[ROWS] = {[17] = 1, [4000] = 2};
    gk_kmeans_problem problem = one_column_problem(values, NULL, ROWS, 3);
    for (uint64_t seed = 0; seed < 50; seed++) {
        double seeds[3];
        gk_seed_random(&problem, gk_random_stream(seed, 0, 0), seeds);
        GK_CHECK(seeds[0] != seeds[1] && seeds[1] != seeds[2] && seeds[0] != seeds[2]);
    }
}

static void a_sample_follows_the_weights(void) {
    const double values[] = {0, 1, 2, 3, 4};
    const double weights[] = {0, 3, 0, 1, 0};
    const int expected[2][5] = {{20, 20, 20, 20, 20}, {0, 75, 0, 25, 0}};
    for (int weighted = 0; weighted < 2; weighted++) {
        gk_kmeans_problem problem = one_column_problem(values, weighted ? weights : NULL, 5, 1);
        gk_row_subset sample = gk_sample_rows(&problem, 100, gk_random_stream(0, 0, 0));
        int counts[5] = {0};
        for (size_t row = 0; row < sample.rows.count; row++) {
            counts[(int)gk_rows_value(&sample.rows, row, 0)]++;
        }
        GK_CHECK(memcmp(counts, expected[weighted], sizeof counts) == 0);
        gk_row_subset_free(&sample);
    }
}

// Cutting 0, 2 | 10, 12 takes its inertia from 104 to 4; 20 | 24, weighted 3 to 1, from 12 to 0.
static void a_split_gains_what_the_inertia_falls_by(void) {
    const double values[] = {0, 2, 10, 12, 20, 24, 50};
    const double weights[] = {1, 1, 1, 1, 3, 1, 1};
    gk_kmeans_problem problem = one_column_problem(values, weights, 7, 3);
    gk_assignment assignment = {(double[]){6, 21, 50}, (gk_cluster[]){0, 0, 0, 0, 1, 1, 2},
                                (double[]){36, 16, 16, 36, 3, 9, 0}, (double[]){4, 4, 1}};
    gk_random stream = gk_random_stream(0, 0, 0);
    for (int attempt = 0; attempt < 10; attempt++) {
        gk_split splits[3];
        gk_estimate_splits(&problem, &assignment, &stream, splits);
        GK_CHECK(splits[0].gain == 100 && splits[0].row < 4);
        GK_CHECK(splits[1].gain == 12 && assignment.labels[splits[1].row] == 1);
        GK_CHECK(splits[2].gain == 0);
    }
}

static bool visit(gk_visited *visited, const double centroids[4]) {
    memcpy(visited->centroids, centroids, 4 * sizeof *centroids);
    return gk_visit(visited);
}

static void centroids_are_known_again_in_any_order(void) {
    gk_visited visited = gk_visited_open(2, 2);
    GK_CHECK(!visit(&visited, (double[]){1, 2, 3, 4}));
    GK_CHECK(!visit(&visited, (double[]){2, 1, 3, 4}));
    GK_CHECK(!visit(&visited, (double[]){1, 4, 3, 2}));
    GK_CHECK(visit(&visited, (double[]){3, 4, 1, 2}));
    gk_visited_close(&visited);
}

static void verifying_catches_a_wrong_row(void) {
    enum { ROWS = 300, WIDTH = 3 };
    float values[ROWS * WIDTH];
    char *names[WIDTH] = {"x", "y", "z"};
    gk_hard_fill((gk_hard_data){GK_HARD_BLOBS, GK_FLOAT32, 1}, 0, ROWS, WIDTH, values);
    gk_rows rows = {.values = values, .type = GK_FLOAT32, .count = ROWS, .width = WIDTH};
    gk_kmeans_input input = {gk_feature_space_fit(&rows, &(gk_space_options){.names = names}), NULL,
                             names};
    gk_kmeans_options options = {.k = 5, .restarts = 2, .swaps = 4, .max_iterations = 50};
    gk_device device = {.kind = GK_DEVICE_CPU};
    gk_kmeans_result result = gk_kmeans(&input, &options, &device);

    size_t row = 0;
    GK_CHECK(gk_kmeans_verify(&input, &result, SIZE_MAX, 0, &row));
    result.distances[299] = nextafter(result.distances[299], 0);
    GK_CHECK(!gk_kmeans_verify(&input, &result, ROWS, 0, &row) && row == 299);
    result.labels[40] ^= 1;
    GK_CHECK(!gk_kmeans_verify(&input, &result, ROWS, 0, &row) && row == 40);
    gk_kmeans_result_free(&result);
    gk_feature_space_free(&input.space);
}

int main(void) {
    GK_RUN(seeds_are_drawn_by_weight_times_squared_distance);
    GK_RUN(random_seeds_differ_even_among_duplicates);
    GK_RUN(a_sample_follows_the_weights);
    GK_RUN(a_split_gains_what_the_inertia_falls_by);
    GK_RUN(centroids_are_known_again_in_any_order);
    GK_RUN(verifying_catches_a_wrong_row);
    return gk_test_finish();
}
