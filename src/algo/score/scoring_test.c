// What the commands' tests cannot reach: huge counts, sampling, and answers that are wrong.
#include "algo/metrics/internal/internal_metrics.h"
#include "algo/metrics/probability_metrics.h"
#include "algo/score/assigner.h"
#include "algo/score/classifier.h"
#include "runtime/parallel.h"
#include "testing/testing.h"

static gk_feature_column only_feature = {.name = "x"};
static const gk_schema schema = {.columns = &only_feature, .column_count = 1};

static void ranking_counts_hold_trillions_of_rows(void) {
    const uint64_t many = 1000000000000;
    gk_ranking_sums sums = {0};
    gk_ranking_sums_add(&sums, (gk_operating_point){2, 3 * many, many});
    gk_ranking_sums_add(&sums, (gk_operating_point){1, 4 * many, 4 * many});
    gk_ranking_metrics metrics = gk_ranking_sums_finish(&sums);
    GK_CHECK_NEAR((double)metrics.roc_auc, 0.75, 0);
    GK_CHECK_NEAR((double)metrics.average_precision, 0.75 * 0.75 + 0.25 * 0.5, 0);
}

static void the_top_classes_are_those_of_a_full_sort(void) {
    enum { CLASSES = 37 };
    gk_test_random random = {1};
    double weights[CLASSES][2] = {{0}};
    for (size_t at = 0; at < CLASSES; at++) {
        weights[at][1] = (double)gk_test_below(&random, 9);
    }
    gk_model model = {GK_MODEL_LOGISTIC, schema,
                      .logistic = {CLASSES, NULL, &(double){0}, .weights = &weights[0][0]}};
    gk_classifier *classifier = gk_classifier_open(&model, NULL);
    gk_rows rows = {&(double){1}, GK_FLOAT64, 1, .width = 1};
    for (size_t top = 1; top <= CLASSES; top++) {
        uint32_t classes[CLASSES];
        double confidences[CLASSES];
        gk_predictions predictions = {top, classes, confidences, NULL, NULL};
        GK_CHECK(gk_classify(classifier, &rows, &predictions, &(size_t){0}, &(size_t){0}));
        for (size_t at = 0; at < CLASSES; at++) {
            size_t rank = 0;
            for (size_t other = 0; other < CLASSES; other++) {
                rank += weights[other][1] > weights[at][1] ||
                        (weights[other][1] == weights[at][1] && other < at);
            }
            GK_CHECK_THAT(rank >= top || classes[rank] == at, "rank %zu of %zu", rank, top);
        }
        GK_CHECK(gk_classifier_agrees(classifier, &rows, &predictions, 0));
        confidences[top - 1] = nextafter(confidences[top - 1], 1);
        GK_CHECK(!gk_classifier_agrees(classifier, &rows, &predictions, 0));
    }
    gk_classifier_close(classifier);
}

static void a_wrong_assignment_fails_verification(void) {
    gk_model model = {GK_MODEL_KMEANS, schema,       GK_SCALE_STANDARD,
                      &(double){10},   &(double){2}, .kmeans = {false, 3, (double[]){0, 2, 4}}};
    gk_assigner *assigner = gk_assigner_open(&model, (gk_device_request){.kind = GK_DEVICE_CPU}, 0);
    gk_rows rows = {&(double){16}, GK_FLOAT64, 1, .width = 1};
    uint32_t cluster = 0;
    double distance = 0;
    gk_assignments assignments = {&cluster, &distance};
    GK_CHECK(gk_assign(assigner, &rows, &assignments, &(size_t){0}, &(size_t){0}));
    GK_CHECK(cluster == 1 && distance == 1);
    GK_CHECK(gk_assigner_agrees(assigner, &rows, &assignments, 0));
    cluster = 2;
    GK_CHECK(!gk_assigner_agrees(assigner, &rows, &assignments, 0));
    gk_assigner_close(assigner);
}

enum { ROWS = 3000, WIDTH = 3, CLUSTERS = 5 };

static double values[ROWS][WIDTH];
static uint32_t clusters[ROWS];
static const gk_clustering clustering = {
    {values, GK_FLOAT64, ROWS, .width = WIDTH}, NULL, clusters, CLUSTERS};

// The last cluster is too small for its share of a sample to be two rows.
static void draw_clusters(bool reversed) {
    gk_test_random random = {2};
    for (size_t at = 0; at < ROWS; at++) {
        size_t row = reversed ? ROWS - 1 - at : at;
        clusters[row] = at < 4 ? CLUSTERS - 1 : (uint32_t)gk_test_below(&random, CLUSTERS - 1);
        for (size_t column = 0; column < WIDTH; column++) {
            values[row][column] = 3.0 * clusters[row] + gk_test_normal(&random);
        }
    }
}

static double plain_silhouette(size_t row) {
    double sums[CLUSTERS] = {0};
    double counts[CLUSTERS] = {0};
    for (size_t other = 0; other < ROWS; other++) {
        const double *a = values[row];
        const double *b = values[other];
        sums[clusters[other]] +=
            sqrt(pow(a[0] - b[0], 2) + pow(a[1] - b[1], 2) + pow(a[2] - b[2], 2));
        counts[clusters[other]] += other != row;
    }
    double own = sums[clusters[row]] / counts[clusters[row]];
    double nearest = INFINITY;
    for (size_t cluster = 0; cluster < CLUSTERS; cluster++) {
        nearest =
            cluster == clusters[row] ? nearest : fmin(nearest, sums[cluster] / counts[cluster]);
    }
    return (nearest - own) / fmax(nearest, own);
}

static void a_sampled_silhouette_is_near_the_whole(void) {
    draw_clusters(false);
    double whole = 0;
    for (size_t row = 0; row < ROWS; row++) {
        whole += plain_silhouette(row) / ROWS;
    }
    GK_CHECK_NEAR(gk_score_clustering(&clustering, ROWS, 0).silhouette, whole, 1e-12);
    double first = gk_score_clustering(&clustering, 600, 0).silhouette;
    double second = gk_score_clustering(&clustering, 600, 1).silhouette;
    GK_CHECK_NEAR(first, whole, 0.02);
    GK_CHECK_NEAR(second, whole, 0.02);
    GK_CHECK(fabs(first - second) > 1e-6);
    GK_CHECK_EQUAL(gk_silhouette_sample_size(10000, 100000), 10000);
    GK_CHECK(gk_silhouette_sample_size(1000000000, 1) < 30000);
}

static void internal_metrics_ignore_row_order_and_threads(void) {
    draw_clusters(false);
    gk_set_thread_count(1);
    gk_internal_metrics first = gk_score_clustering(&clustering, 600, 0);
    draw_clusters(true);
    gk_set_thread_count(7);
    gk_internal_metrics second = gk_score_clustering(&clustering, 600, 0);
    GK_CHECK_NEAR(second.silhouette, first.silhouette, 0);
    GK_CHECK_NEAR(second.davies_bouldin, first.davies_bouldin, 0);
    GK_CHECK_NEAR(second.calinski_harabasz, first.calinski_harabasz, 0);
}

// Rows at right angles are at 1, as a zero vector is from everything.
static void a_zero_vector_is_at_cosine_distance_1(void) {
    gk_clustering directions = {
        {(double[]){1, 0, 1, 0, 0, 1, 0, 0}, GK_FLOAT64, 4, 2, .norms = (double[]){1, 1, 1, 1}},
        (bool[]){false, false, false, true},
        (uint32_t[]){0, 0, 1, 1},
        2};
    GK_CHECK_NEAR(gk_score_clustering(&directions, 4, 0).silhouette, 0.5, 0);
}

int main(void) {
    GK_RUN(ranking_counts_hold_trillions_of_rows);
    GK_RUN(the_top_classes_are_those_of_a_full_sort);
    GK_RUN(a_wrong_assignment_fails_verification);
    GK_RUN(a_sampled_silhouette_is_near_the_whole);
    GK_RUN(internal_metrics_ignore_row_order_and_threads);
    GK_RUN(a_zero_vector_is_at_cosine_distance_1);
    return gk_test_finish();
}
