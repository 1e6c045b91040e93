// The reference against integer arithmetic, on whole numbers small enough for float64 to be exact.
#include "kernels/kmeans_problem.h"
#include "kernels/ref/kmeans.h"
#include "testing/testing.h"

enum { ROWS = 150, MOST_WIDTH = 40, K = 6, BLOCKS = (ROWS + GK_SEED_BLOCK - 1) / GK_SEED_BLOCK };

static const gk_kmeans_kernel *const ref = &gk_kmeans_ref_kernel;

typedef struct {
    size_t width;
    double values[ROWS * MOST_WIDTH];
    double weights[ROWS];
    void *state;
} fixture;

static void open_fixture(fixture *test, uint64_t seed, bool spherical) {
    gk_test_random random = {seed};
    gk_test_context("seed %d", (int)seed);
    test->width = 1 + gk_test_below(&random, MOST_WIDTH);
    double offset = seed % 2 ? 1.7e9 : -1;
    for (size_t at = 0; at < ROWS * test->width; at++) {
        test->values[at] = offset + (double)gk_test_below(&random, seed % 3 ? 3 : 1000);
    }
    for (size_t row = 0; row < ROWS; row++) {
        test->weights[row] = (double)gk_test_below(&random, 5);
    }
    gk_kmeans_problem problem = {
        .rows = {.values = test->values, .type = GK_FLOAT64, .count = ROWS, .width = test->width},
        .weights = test->weights,
        .k = K,
        .spherical = spherical,
        .seed_trials = 2};
    gk_column_stats *columns = gk_column_ranges_of(&problem.rows);
    size_t culprit = 0;
    GK_CHECK(gk_kmeans_lay_out(&problem, columns, &culprit));
    free(columns);
    test->state = ref->open(&problem);
    ref->prepare(test->state);
    ref->set_centroids(test->state, test->values);
}

static int64_t whole(const fixture *test, size_t row, size_t column) {
    return (int64_t)test->values[row * test->width + column];
}

static int64_t squared_distance(const fixture *test, size_t a, size_t b) {
    int64_t sum = 0;
    for (size_t column = 0; column < test->width; column++) {
        int64_t difference = whole(test, a, column) - whole(test, b, column);
        sum += difference * difference;
    }
    return sum;
}

static size_t nearest_of_first_rows(const fixture *test, size_t row) {
    size_t nearest = 0;
    for (size_t cluster = 1; cluster < K; cluster++) {
        nearest = squared_distance(test, row, cluster) < squared_distance(test, row, nearest)
                      ? cluster
                      : nearest;
    }
    return nearest;
}

static void rows_go_to_the_nearest_centroid(void) {
    for (uint64_t seed = 0; seed < 60; seed++) {
        fixture test;
        open_fixture(&test, seed, false);
        gk_cluster labels[ROWS];
        double distances[ROWS];
        ref->assign(test.state);
        double inertia = gk_total_value(ref->measure(test.state));
        ref->fetch(test.state, labels, distances);
        int64_t expected = 0;
        for (size_t row = 0; row < ROWS; row++) {
            size_t nearest = nearest_of_first_rows(&test, row);
            GK_CHECK_EQUAL(labels[row], nearest);
            GK_CHECK_NEAR(distances[row], (double)squared_distance(&test, row, nearest), 0);
            expected += (int64_t)test.weights[row] * squared_distance(&test, row, nearest);
        }
        GK_CHECK_NEAR(inertia, (double)expected, 0);
        ref->close(test.state);
    }
}

static void check_centroid(const fixture *test, size_t cluster, bool spherical,
                           const double *centroid, double cluster_weight, double shift) {
    int64_t sums[MOST_WIDTH] = {0};
    int64_t weight = 0;
    for (size_t row = 0; row < ROWS; row++) {
        int64_t row_weight =
            nearest_of_first_rows(test, row) == cluster ? (int64_t)test->weights[row] : 0;
        weight += row_weight;
        for (size_t column = 0; column < test->width; column++) {
            sums[column] += row_weight * whole(test, row, column);
        }
    }
    GK_CHECK_NEAR(cluster_weight, (double)weight, 0);
    long double squared_length = 0;
    for (size_t column = 0; column < test->width; column++) {
        squared_length += (long double)sums[column] * (long double)sums[column];
    }
    double divisor = spherical ? (double)sqrtl(squared_length) : (double)weight;
    long double moved = 0;
    for (size_t column = 0; column < test->width; column++) {
        double start = test->values[cluster * test->width + column];
        double expected = divisor == 0 ? start : (double)sums[column] / divisor;
        GK_CHECK_NEAR(centroid[column], expected, spherical ? 1e-15 : 0);
        moved += ((long double)centroid[column] - start) * ((long double)centroid[column] - start);
    }
    GK_CHECK_NEAR(shift, (double)moved, (double)moved * 1e-14);
}

static void centroids_move_to_correctly_rounded_means(void) {
    for (uint64_t seed = 0; seed < 120; seed++) {
        fixture test;
        bool spherical = seed >= 90;
        open_fixture(&test, seed, spherical);
        double weights[K];
        double shifts[K];
        double centroids[K * MOST_WIDTH];
        ref->assign(test.state);
        GK_CHECK_EQUAL(ref->accumulate(test.state, weights), ROWS);
        ref->relabel(test.state, 7, (gk_cluster)(nearest_of_first_rows(&test, 7) + 1) % K);
        GK_CHECK_EQUAL(ref->accumulate(test.state, weights), 1);
        ref->assign(test.state);
        GK_CHECK_EQUAL(ref->accumulate(test.state, weights), 1);
        ref->update(test.state, shifts);
        ref->get_centroids(test.state, centroids);
        for (size_t cluster = 0; cluster < K; cluster++) {
            check_centroid(&test, cluster, spherical, centroids + cluster * test.width,
                           weights[cluster], shifts[cluster]);
        }
        ref->close(test.state);
    }
}

static void potentials_are_those_of_the_nearer_seed(void) {
    for (uint64_t seed = 0; seed < 30; seed++) {
        fixture test;
        open_fixture(&test, seed, false);
        const size_t seeds[] = {3, 70, 149};
        double block_sums[2 * BLOCKS];
        ref->seed_try(test.state, seeds, 1, true, block_sums);
        ref->seed_keep(test.state, 0);
        ref->seed_try(test.state, seeds + 1, 2, false, block_sums);
        const double *kept = ref->seed_keep(test.state, 1);
        double expected_sums[BLOCKS] = {0};
        for (size_t row = 0; row < ROWS; row++) {
            double nearer = fmin((double)squared_distance(&test, row, 3),
                                 (double)squared_distance(&test, row, 149));
            GK_CHECK_NEAR(kept[row], test.weights[row] * nearer, 0);
            expected_sums[row / GK_SEED_BLOCK] += test.weights[row] * nearer;
        }
        for (size_t block = 0; block < BLOCKS; block++) {
            GK_CHECK_NEAR(block_sums[BLOCKS + block], expected_sums[block], 0);
        }
        ref->close(test.state);
    }
}

int main(void) {
    GK_RUN(rows_go_to_the_nearest_centroid);
    GK_RUN(centroids_move_to_correctly_rounded_means);
    GK_RUN(potentials_are_those_of_the_nearer_seed);
    return gk_test_finish();
}
