// What the command line cannot reach: a verifier given wrong answers, and answers in bulk.
#include "algo/knn/search.h"
#include "algo/knn/search_verify.h"
#include "common/memory.h"
#include "testing/testing.h"

static void a_limit_is_the_last_value_within_the_radius(void) {
    gk_test_random random = {1};
    for (size_t trial = 0; trial < 20000; trial++) {
        gk_metric metric = (gk_metric)(trial % 4);
        int exponent = (int)gk_test_below(&random, 1500) - 1075;
        double radius = ldexp(gk_test_uniform(&random), exponent);
        gk_search_options options = {metric, .radius = radius, .magnification = trial % 3 ? 0 : 77};
        double limit = gk_kernel_limit(&options);
        gk_test_context("metric %d, radius %a", metric, radius);
        GK_CHECK(gk_reported_distance(&options, limit) <= radius);
        GK_CHECK(gk_reported_distance(&options, nextafter(limit, INFINITY)) > radius);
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
        gk_search_open(&(gk_search_reference){&space, names, NULL}, &forecast, &device);
    tally seen = {0};
    gk_search_run(search, &(gk_search_batch){rows, true}, count_answers, &seen);
    GK_CHECK_EQUAL(seen.next_query, ROWS);
    GK_CHECK(seen.largest_delivery < ROWS * ROWS / 8);
    gk_search_close(search);
    gk_feature_space_free(&space);
    free(values);
}

int main(void) {
    GK_RUN(a_limit_is_the_last_value_within_the_radius);
    GK_RUN(the_verifier_catches_each_kind_of_mistake);
    GK_RUN(a_radius_that_matches_everything_is_answered_in_pieces);
    return gk_test_finish();
}
