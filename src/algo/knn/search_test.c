// What the command line cannot reach: a verifier given wrong answers, and answers in bulk.
#include "algo/knn/search.h"
#include "algo/knn/search_verify.h"
#include "common/memory.h"
#include "testing/testing.h"

static void a_limit_is_the_last_value_within_the_radius(void) {
    gk_test_random random = {1};
    for (size_t trial = 0; trial < 20000; trial++) {
        gk_metric metric = (gk_metric)(trial % 5);
        int exponent = (int)gk_test_below(&random, 1500) - 1075;
        double radius = ldexp(gk_test_uniform(&random), exponent);
        gk_search_options options = {metric, .radius = radius, .magnification = trial % 3 ? 0 : 77};
        double limit = gk_kernel_limit(&options);
        gk_test_context("metric %d, radius %a", metric, radius);
        GK_CHECK(gk_reported_distance(&options, limit) <= radius);
        GK_CHECK((metric == GK_HAVERSINE && radius > 20015) ||
                 gk_reported_distance(&options, nextafter(limit, INFINITY)) > radius);
    }
}

static long double haversine(const double *a, const double *b) {
    const long double radians = 3.14159265358979323846264338327950288L / 180;
    long double across = sinl(((long double)a[0] - b[0]) * radians / 2);
    long double along = sinl(((long double)a[1] - b[1]) * radians / 2);
    long double square =
        across * across + cosl(a[0] * radians) * cosl(b[0] * radians) * along * along;
    return 2 * 6371.0088L * asinl(sqrtl(fminl(square, 1)));
}

// Half of the pairs are close, down to a millimetre. The formula itself loses digits near the
// antipode, where a chord hardly changes.
static void arcs_agree_with_the_haversine_formula_in_long_double(void) {
    gk_test_random random = {2};
    for (size_t trial = 0; trial < 20000; trial++) {
        double places[4];
        for (size_t at = 0; at < 4; at++) {
            double most = at % 2 ? 360 : 90;
            places[at] = most * (2 * gk_test_uniform(&random) - 1);
            places[at] = trial % 7 == 0 ? 45 * round(places[at] / 45) : places[at];
            if (at >= 2 && trial % 2) {
                places[at] =
                    places[at - 2] + (places[at] - places[at - 2]) * ldexp(1, -(int)(trial % 35));
            }
        }
        gk_row_subset vectors =
            gk_unit_vectors_of(&(gk_rows){places, GK_FLOAT64, 2, .width = 2}, false);
        const double *ends = vectors.rows.values;
        double chord = gk_distance(GK_SQUARED, ends, ends + GK_SPHERE_WIDTH, GK_SPHERE_WIDTH);
        double expected = (double)haversine(places, places + 2);
        gk_test_context("%.17g,%.17g to %.17g,%.17g", places[0], places[1], places[2], places[3]);
        double tolerance = expected < 15000 ? 2e-11 : expected < 20000 ? 1e-8 : 5e-4;
        GK_CHECK_THAT(fabs(gk_arc_kilometres(chord) - expected) <= tolerance, "%.17g is not %.17g",
                      gk_arc_kilometres(chord), expected);
        GK_CHECK(gk_arc_kilometres(nextafter(chord, 5)) >= gk_arc_kilometres(chord));
        gk_row_subset_free(&vectors);
    }
}

static bool passes(double radius, gk_neighbour *items, size_t count) {
    static const double reference[] = {4, 1, -1, 2};
    static const double query[] = {0};
    gk_feature_space space = {.rows = {reference, GK_FLOAT64, 4, .width = 1}};
    gk_search_options options = {.k = isinf(radius) ? 2 : SIZE_MAX, .radius = radius};
    gk_verifier verifier = {.space = &space, .options = &options, .wanted = 1};
    gk_verifier_offer(&verifier, &(gk_rows){query, GK_FLOAT64, 1, .width = 1}, 0, 7,
                      (gk_neighbour_list){items, count});
    size_t wrong = 0;
    bool agrees = gk_verifier_finish(&verifier, &wrong);
    GK_CHECK(agrees || wrong == 7);
    return agrees;
}

static void the_verifier_catches_each_kind_of_mistake(void) {
    GK_CHECK(passes(INFINITY, (gk_neighbour[]){{1, 1}, {1, 2}}, 2));
    GK_CHECK(!passes(INFINITY, (gk_neighbour[]){{1, 2}, {1, 1}}, 2));
    GK_CHECK(!passes(INFINITY, (gk_neighbour[]){{1, 1}, {2, 3}}, 2));
    GK_CHECK(!passes(INFINITY, (gk_neighbour[]){{1, 1}, {1 - 0x1p-53, 2}}, 2));
    GK_CHECK(!passes(INFINITY, (gk_neighbour[]){{1, 1}}, 1));
    GK_CHECK(passes(2, (gk_neighbour[]){{1, 1}, {1, 2}, {2, 3}}, 3));
    GK_CHECK(!passes(2, (gk_neighbour[]){{1, 1}, {1, 2}}, 2));
    GK_CHECK(!passes(1, (gk_neighbour[]){{1, 1}, {1, 2}, {2, 3}}, 3));
}

// Rows 0 and 1 are near, 1 and 2 are near, and row 3 is alone.
static bool passes_for_row(size_t row, gk_verifier verifier, gk_neighbour_list answer) {
    static const double line[] = {0, 1, 2, 9};
    gk_feature_space space = {.rows = {line, GK_FLOAT64, 4, .width = 1}};
    gk_search_options options = {.k = SIZE_MAX,
                                 .radius = 1,
                                 .self = true,
                                 .wanted = verifier.groups ? GK_CONNECTIONS : GK_NEAREST_KEPT};
    verifier.space = &space;
    verifier.options = &options;
    verifier.wanted = 1;
    gk_verifier_offer(&verifier, &space.rows, row, row, answer);
    size_t wrong = 0;
    return gk_verifier_finish(&verifier, &wrong);
}

static void the_verifier_catches_wrong_groups_and_wrong_duplicates(void) {
    const gk_neighbour_list none = {0};
    GK_CHECK(
        passes_for_row(2, (gk_verifier){.groups = &(gk_forest){(uint32_t[]){0, 0, 0, 3}}}, none));
    GK_CHECK(
        !passes_for_row(2, (gk_verifier){.groups = &(gk_forest){(uint32_t[]){0, 0, 2, 3}}}, none));
    GK_CHECK(
        !passes_for_row(3, (gk_verifier){.groups = &(gk_forest){(uint32_t[]){0, 0, 0, 0}}}, none));

    gk_verifier second_is_dropped = {.is_duplicate = (bool[]){false, true, false, false}};
    GK_CHECK(passes_for_row(1, second_is_dropped, (gk_neighbour_list){&(gk_neighbour){1, 0}, 1}));
    GK_CHECK(passes_for_row(2, second_is_dropped, none));
    GK_CHECK(!passes_for_row(1, second_is_dropped, none));
    GK_CHECK(!passes_for_row(1, second_is_dropped, (gk_neighbour_list){&(gk_neighbour){1, 2}, 1}));
    GK_CHECK(!passes_for_row(2, second_is_dropped, (gk_neighbour_list){&(gk_neighbour){1, 1}, 1}));
}

enum { ROWS = 3600 };

typedef struct {
    size_t next_query;
    size_t largest_delivery;
} tally;

static void count_answers(void *context, gk_answer_buffer *buffer) {
    tally *seen = context;
    const gk_answers *answers = &buffer->answers;
    GK_CHECK_EQUAL(answers->first, seen->next_query);
    size_t items = 0;
    for (size_t at = 0; at < answers->count; at++) {
        size_t sum = seen->next_query++;
        for (size_t rank = 0; rank < answers->lists[at].count; rank++) {
            sum += answers->lists[at].items[rank].row;
        }
        GK_CHECK_EQUAL(sum, ROWS * (ROWS - 1) / 2);
        items += answers->lists[at].count;
    }
    seen->largest_delivery = items > seen->largest_delivery ? items : seen->largest_delivery;
}

// Every row is a neighbour of every other, which is more than the CPU's scans may hold. Some are
// zero vectors, whose answers the kernel has no part in.
static void a_radius_that_matches_everything_is_answered_in_pieces(void) {
    char *names[] = {"x"};
    float *values = gk_alloc(ROWS, sizeof *values);
    for (size_t row = 0; row < ROWS; row++) {
        values[row] = (float)(row % 5) - 2;
    }
    gk_rows rows = {values, GK_FLOAT32, ROWS, .width = 1};
    gk_feature_space space =
        gk_feature_space_fit(&rows, &(gk_space_options){.cosine = true, .names = names});
    gk_search_options options = {GK_COSINE, SIZE_MAX, 2, .self = true, .unordered = true};
    gk_search_forecast forecast = {.options = &options};
    gk_device device = {.kind = GK_DEVICE_CPU};
    gk_search *search =
        gk_search_open(&(gk_search_reference){&space, names, NULL, NULL}, &forecast, &device);
    tally seen = {0};
    gk_search_run(search, &(gk_search_batch){rows, true}, count_answers, &seen);
    GK_CHECK_EQUAL(seen.next_query, ROWS);
    GK_CHECK(seen.largest_delivery < ROWS * ROWS / 8);
    gk_search_close(search);
    gk_feature_space_free(&space);
    free(values);
}

static bool card_is_worth_starting(gk_metric metric, size_t rows, size_t width) {
    gk_search_options options = {metric, 10, INFINITY, .self = true};
    gk_job_cost cost = gk_search_cost(&(gk_search_forecast){.options = &options}, rows, width);
    return cost.cpu_seconds > gk_gpu_compute_seconds(cost, (gk_gpu_rates){0});
}

// The estimate is made before the rows are read, when CUDA would be started.
static void a_job_for_the_tree_does_not_want_a_card(void) {
    GK_CHECK(!card_is_worth_starting(GK_EUCLIDEAN, 10000000, 3));
    GK_CHECK(!card_is_worth_starting(GK_HAVERSINE, 10000000, 2));
    GK_CHECK(card_is_worth_starting(GK_DOT, 10000000, 3));
    GK_CHECK(card_is_worth_starting(GK_EUCLIDEAN, 10000000, 128));
}

int main(void) {
    GK_RUN(a_limit_is_the_last_value_within_the_radius);
    GK_RUN(arcs_agree_with_the_haversine_formula_in_long_double);
    GK_RUN(the_verifier_catches_each_kind_of_mistake);
    GK_RUN(the_verifier_catches_wrong_groups_and_wrong_duplicates);
    GK_RUN(a_radius_that_matches_everything_is_answered_in_pieces);
    GK_RUN(a_job_for_the_tree_does_not_want_a_card);
    return gk_test_finish();
}
