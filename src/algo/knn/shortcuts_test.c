// Whole searches on hard data, with each way of doing less work forced in turn, against answers
// that are read off the full matrix of distances.
//
// GK_KERNEL=name tests one back end, and GK_TEST_CASE=N runs one case.
#include "algo/knn/search.h"
#include "algo/knn/self/groups.h"
#include "common/error.h"
#include "common/memory.h"
#include "common/sizes.h"
#include "kernels/ref/knn.h"
#include "testing/back_ends.h"
#include "testing/hard_data.h"

enum { CASES = 240, MOST_WIDTH = 48 };

typedef enum { NEAREST, NEAREST_WITHIN, WITHIN, GROUPS, UNIQUE, JOBS } job;

typedef struct {
    size_t number;
    job job;
    gk_hard_kind kind;
    gk_search_options options;
    gk_feature_space space;
    gk_rows queries; // the reference's own rows under `self`
    void *values;
    size_t batch;
    bool *left_out; // queries that want no neighbours, but are still others' neighbours; or NULL

    size_t *ends; // of each query's expected neighbours
    gk_neighbour *expected;
    uint32_t *groups;
} test_case;

static test_case cases[CASES];
static char *names[MOST_WIDTH];

// Some tables have a crowd of near copies, and some repeat their first columns, which puts them in
// a subspace where a projection's bound is all but met.
static gk_rows draw_rows(test_case *test, gk_random *random, size_t count, size_t width) {
    gk_hard_data data = {test->kind, gk_random_below(random, 2) ? GK_FLOAT32 : GK_FLOAT64,
                         test->number};
    bool has_crowd = gk_random_below(random, 3) == 0;
    size_t period = gk_random_below(random, 3) == 0 ? 3 : width;
    test->values = gk_alloc(count * width, gk_value_size(data.type));
    for (size_t at = 0; at < count * width; at++) {
        double value = gk_hard_value(data, at / width, at % width % period);
        if (has_crowd && gk_random_at(1, at / width) % 2) {
            double centre = gk_hard_value(data, 0, at % width % period);
            value = centre + (value - centre) * 0x1p-20;
        }
        gk_set_value(data.type, test->values, at, value);
    }
    return (gk_rows){test->values, data.type, count, .width = width};
}

// The kernels' values for every pair, with a query's own row infinitely far.
static double *measure_all(const test_case *test) {
    const gk_rows *rows = &test->space.rows;
    gk_rows queries = test->queries;
    gk_row_norms norms = rows->norms ? gk_row_norms_of(&queries) : (gk_row_norms){0};
    queries.norms = norms.norms;
    double *matrix = gk_alloc(queries.count * rows->count, sizeof *matrix);
    for (size_t query = 0; query < queries.count; query++) {
        double *values = matrix + query * rows->count;
        gk_ref_measure_all(rows, gk_measure_of(test->options.metric), &queries, query, values);
        for (size_t row = 0; row < rows->count; row++) {
            const bool *is_zero = test->space.norms.is_zero;
            if ((is_zero && is_zero[row]) || (norms.is_zero && norms.is_zero[query])) {
                values[row] = GK_ZERO_VECTOR_DISTANCE;
            }
            values[row] = test->options.self && row == query ? INFINITY : values[row];
        }
    }
    gk_row_norms_free(&norms);
    return matrix;
}

static void work_out_lists(test_case *test, const double *matrix) {
    size_t rows = test->space.rows.count;
    size_t capacity = 0;
    test->ends = gk_alloc(test->queries.count, sizeof *test->ends);
    for (size_t query = 0, start = 0; query < test->queries.count; start = test->ends[query++]) {
        test->expected = gk_grow(test->expected, &capacity, start + rows, sizeof(gk_neighbour));
        gk_neighbour *list = test->expected + start;
        size_t count = 0;
        for (size_t row = 0; row < rows; row++) {
            double value = matrix[query * rows + row];
            bool counts = test->job != UNIQUE ||
                          (row < query && test->ends[row] == (row ? test->ends[row - 1] : 0));
            if (counts && value < INFINITY &&
                gk_reported_distance(&test->options, value) <= test->options.radius) {
                list[count++] = (gk_neighbour){value, row};
            }
        }
        count = test->left_out && test->left_out[query] ? 0 : count;
        qsort(list, count, sizeof *list, gk_ref_compare_neighbours);
        test->ends[query] = start + gk_least(count, test->job == UNIQUE ? 1 : test->options.k);
    }
}

// Each row takes the lowest label among its neighbours, until none changes.
static void work_out_groups(test_case *test) {
    size_t rows = test->queries.count;
    uint32_t *labels = test->groups = gk_alloc(rows, sizeof *labels);
    for (size_t row = 0; row < rows; row++) {
        labels[row] = (uint32_t)row;
    }
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (size_t row = 0, at = 0; row < rows; row++) {
            for (; at < test->ends[row]; at++) {
                has_changed |= labels[test->expected[at].row] < labels[row];
                labels[row] = (uint32_t)gk_least(labels[row], labels[test->expected[at].row]);
            }
        }
    }
}

// The distance of some pair, so that rows lie exactly at the radius. It is often a near one.
static double draw_radius(const test_case *test, gk_random *random, const double *matrix) {
    double value = INFINITY;
    for (size_t draws = (size_t)2 << gk_random_below(random, 10); draws > 0 || isinf(value);
         draws -= draws > 0) {
        value = fmin(value,
                     matrix[gk_random_below(random, test->queries.count * test->space.rows.count)]);
    }
    return gk_reported_distance(&test->options, value);
}

static void make_case(void *context, size_t number, size_t worker) {
    (void)context, (void)worker;
    static const size_t counts[] = {2, 17, 129, 140, 300, 300, 1100};
    static const size_t ks[] = {1, 1, 3, 10, 32, 33, 70};
    static const gk_metric metrics[] = {GK_EUCLIDEAN, GK_COSINE, GK_EUCLIDEAN, GK_CITY_BLOCK,
                                        GK_EUCLIDEAN, GK_DOT,    GK_COSINE};
    gk_random random = gk_random_stream(17, 0, number);
    test_case *test = &cases[number];
    *test = (test_case){number, (job)(number % JOBS), (gk_hard_kind)(number % GK_HARD_KINDS),
                        .values = NULL};
    gk_search_options *options = &test->options;
    *options = (gk_search_options){metrics[gk_random_below(&random, 7)],
                                   SIZE_MAX,
                                   INFINITY,
                                   .self = test->job >= GROUPS || gk_random_below(&random, 4) > 0,
                                   .unordered = test->job == GROUPS,
                                   .wanted = test->job == GROUPS   ? GK_CONNECTIONS
                                             : test->job == UNIQUE ? GK_NEAREST_KEPT
                                                                   : GK_ALL_NEIGHBOURS};
    options->shortcuts.joins = number % 11 > 1;
    options->shortcuts.int8 = number % 13 < 7;
    options->shortcuts.most_found = number % 7 < 3 ? 4000 : 0;
    options->shortcuts.stages = 1 + gk_random_below(&random, 5);
    options->shortcuts.projected_width =
        gk_random_below(&random, 2) ? 2 + gk_random_below(&random, 7) : 0;
    size_t rows = counts[gk_random_below(&random, number % 4 ? 6 : 7)];
    size_t others = options->self ? 0 : 90;
    size_t width = gk_random_below(&random, 3) ? 1 + gk_random_below(&random, 16)
                                               : MOST_WIDTH - gk_random_below(&random, 25);
    gk_rows all = draw_rows(test, &random, rows + others, width);
    gk_rows reference = gk_rows_slice(&all, 0, rows);
    test->queries = options->self ? reference : gk_rows_slice(&all, rows, others);
    test->batch = 1 + gk_random_below(&random, 2 * test->queries.count);
    test->space = gk_feature_space_fit(
        &reference, &(gk_space_options){.cosine = options->metric == GK_COSINE, .names = names});
    double *matrix = measure_all(test);
    options->k = test->job <= NEAREST_WITHIN ? ks[gk_random_below(&random, 7)] : SIZE_MAX;
    options->radius = test->job == NEAREST ? INFINITY : draw_radius(test, &random, matrix);
    if (test->job == WITHIN && options->self && number % 3 == 0) {
        test->left_out = gk_alloc(rows, sizeof *test->left_out);
        for (size_t row = 0; row < rows; row++) {
            test->left_out[row] = gk_random_below(&random, 3) == 0;
        }
    }
    work_out_lists(test, matrix);
    if (test->job == GROUPS) {
        work_out_groups(test);
    }
    free(matrix);
}

typedef struct {
    const test_case *test;
    gk_groups groups;
    size_t answered;
    size_t wrong;
} tally;

static void check_answers(void *context, gk_answer_buffer *buffer) {
    tally *seen = context;
    const test_case *test = seen->test;
    gk_answers answers = {seen->answered, buffer->answers.count, buffer->answers.lists};
    seen->answered += answers.count;
    if (test->job == GROUPS) {
        gk_groups_link(&seen->groups, &answers);
        return;
    }
    for (size_t at = 0, query = answers.first; at < answers.count; at++, query++) {
        size_t start = query ? test->ends[query - 1] : 0;
        gk_neighbour_list list = answers.lists[at];
        bool is_right = list.count == test->ends[query] - start;
        for (size_t rank = 0; is_right && rank < list.count; rank++) {
            gk_neighbour expected = test->expected[start + rank];
            is_right = list.items[rank].row == expected.row &&
                       list.items[rank].distance ==
                           gk_reported_distance(&test->options, expected.distance);
        }
        seen->wrong += !is_right;
    }
}

static void check_case(const test_case *test, const gk_back_end *back_end, gk_gpu *gpu) {
    size_t count = test->queries.count;
    gk_test_context("case %zu: job %d, metric %d, %s, %zu x %zu", test->number, test->job,
                    test->options.metric, gk_hard_name(test->kind), test->space.rows.count,
                    test->queries.width);
    tally seen = {.test = test};
    if (test->job == GROUPS) {
        seen.groups = gk_groups_open(&test->space, test->options.metric);
    }
    gk_search_forecast forecast = {.options = &test->options};
    gk_device device = {
        .kind = gpu ? GK_DEVICE_GPU : GK_DEVICE_CPU, .forced = back_end, .gpu = gpu};
    gk_search *search =
        gk_search_open(&(gk_search_reference){&test->space, names,
                                              test->left_out ? test->left_out : seen.groups.is_copy,
                                              &seen.groups.forest},
                       &forecast, &device);
    for (size_t first = 0; first < count; first += test->batch) {
        gk_rows batch = gk_rows_slice(&test->queries, first, gk_least(test->batch, count - first));
        gk_search_run(search, &(gk_search_batch){batch, first + batch.count == count},
                      check_answers, &seen);
    }
    for (uint32_t row = 0; test->job == GROUPS && row < count; row++) {
        seen.wrong += gk_forest_root(&seen.groups.forest, row) != test->groups[row];
    }
    GK_CHECK_EQUAL(seen.answered, count);
    GK_CHECK_EQUAL(seen.wrong, 0);
    gk_search_close(search);
    free(seen.groups.forest.parents);
    free(seen.groups.is_copy);
}

static void check_back_end(const gk_back_end *back_end, gk_gpu *gpu) {
    for (size_t number = 0; number < CASES; number++) {
        if (gk_test_takes_case(number)) {
            check_case(&cases[number], back_end, gpu);
        }
    }
}

int main(void) {
    const char *claim = "gives the whole matrix's answers by every shortcut";
    for (size_t column = 0; column < MOST_WIDTH; column++) {
        names[column] = "x";
    }
    gk_set_quiet(true);
    gk_parallel_for(CASES, make_case, NULL);
    gk_test_each_cuda_kernel(GK_SEARCHING, check_back_end, claim);
    gk_set_thread_count(3);
    for (const gk_back_end *each = gk_back_ends; each->name; each++) {
        if (each->knn && gk_back_end_runs_on(each, NULL) && gk_test_selects_back_end(each)) {
            gk_test_begin();
            check_back_end(each, NULL);
            gk_test_end("%s %s", each->name, claim);
        }
    }
    for (test_case *test = cases; test < cases + CASES; test++) {
        gk_feature_space_free(&test->space);
        free(test->values);
        free(test->ends);
        free(test->expected);
        free(test->groups);
        free(test->left_out);
    }
    return gk_test_finish();
}
