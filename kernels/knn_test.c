// Every back end's neighbours against the reference's, bit for bit, on hard data of odd shapes.
//
// GK_KERNEL=name tests one back end, and GK_TEST_CASE=N runs one case.
#include "rows/exact_sum.h"
#include "testing/back_ends.h"
#include "testing/knn_cases.h"
#include "testing/testing.h"

#include <float.h>

// A batch's neighbours within a limit, each query's in the order of their rows.
typedef struct {
    double limit;
    size_t *ends;
    gk_neighbour *found;
    size_t capacity;
} radius_answer;

typedef struct {
    gk_neighbour *nearest;
    radius_answer within;
} batch_answer;

static test_case cases[CASES];
static batch_answer answers[CASES][BATCHES];

static void describe(const test_case *test, size_t batch) {
    static const char *const measures[] = {"squared", "dot", "manhattan"};
    static const char *const layouts[] = {"alike",           "copies",         "far",
                                          "other-magnitude", "rising",         "falling",
                                          "duplicate-crowd", "near-tie-crowd", "near-sample"};
    static const char *const scalings[] = {"", " standard", " minmax"};
    const gk_rows *reference = &test->reference.rows;
    const gk_rows *queries = &test->batches[batch].rows;
    gk_test_context("case %zu: %s %s %s, %zu x %zu %s%s%s, k %zu, batch %zu of %zu %s queries",
                    test->number, measures[test->recipe.measure], gk_hard_name(test->recipe.kind),
                    layouts[test->recipe.layout], reference->count, reference->width,
                    reference->type == GK_FLOAT32 ? "f32" : "f64", scalings[test->scale_kind],
                    reference->norms ? " cosine" : "", test->recipe.k, batch, queries->count,
                    queries->type == GK_FLOAT32 ? "f32" : "f64");
}

static gk_knn_problem problem_of(const test_case *test, gk_gpu *gpu) {
    gk_knn_problem problem = {.reference = test->reference.rows,
                              .measure = test->recipe.measure,
                              .k = test->recipe.k,
                              .gpu = gpu};
    for (size_t batch = 0; batch < BATCHES; batch++) {
        size_t count = test->recipe.batches[batch];
        problem.most_queries = count > problem.most_queries ? count : problem.most_queries;
    }
    if (test->number % 8 == 0) {
        problem.most_queries = gk_knn_batch_limit(problem.k, problem.reference.width);
    }
    return problem;
}

static bool is_same(gk_neighbour a, gk_neighbour b) {
    return a.row == b.row && gk_bits_of(a.distance) == gk_bits_of(b.distance);
}

// On a distance from the first query or just short of it, at 0, or matching nothing or everything.
static double draw_limit(const test_case *test, size_t batch) {
    const gk_rows *reference = &test->reference.rows;
    gk_random stream = gk_random_stream(4, test->number, batch);
    double *distances = gk_alloc(reference->count, sizeof *distances);
    gk_ref_measure_all(reference, test->recipe.measure, &test->batches[batch].rows, 0, distances);
    double limit = INFINITY;
    for (size_t draws = 1 + gk_random_below(&stream, 60); draws > 0; draws--) {
        limit = fmin(limit, distances[gk_random_below(&stream, reference->count)]);
    }
    free(distances);
    bool is_small = reference->count * test->batches[batch].rows.count < 700000;
    switch (gk_random_below(&stream, 10)) {
    case 0:
        return test->recipe.measure == GK_NEGATED_DOT ? -DBL_MAX : -1;
    case 1:
        return is_small ? DBL_MAX : limit;
    case 2:
        return 0;
    case 3:
        return nextafter(limit, -INFINITY);
    default:
        return limit;
    }
}

static void record_within(void *context, size_t first, size_t queries, const size_t *ends,
                          gk_neighbour *found) {
    radius_answer *answer = context;
    size_t start = first ? answer->ends[first - 1] : 0;
    size_t count = ends[queries - 1];
    answer->found = gk_grow(answer->found, &answer->capacity, start + count + 1, sizeof *found);
    memcpy(answer->found + start, found, count * sizeof *found);
    for (size_t query = 0; query < queries; query++) {
        answer->ends[first + query] = start + ends[query];
    }
}

static void record_case(const test_case *test) {
    const gk_knn_kernel *kernel = &gk_knn_ref_kernel;
    gk_knn_problem problem = problem_of(test, NULL);
    void *state = kernel->open(&problem);
    for (size_t batch = 0; batch < BATCHES && test->recipe.batches[batch]; batch++) {
        batch_answer *answer = &answers[test->number][batch];
        size_t queries = test->recipe.batches[batch];
        kernel->load(state, &test->batches[batch].rows);
        if (problem.k > 0) {
            answer->nearest = gk_alloc(queries * problem.k, sizeof *answer->nearest);
            kernel->nearest(state);
            kernel->fetch(state, answer->nearest);
        }
        answer->within.limit = draw_limit(test, batch);
        answer->within.ends = gk_alloc(queries, sizeof(size_t));
        kernel->within(state, answer->within.limit, record_within, &answer->within);
    }
    kernel->close(state);
}

// The sum in long double, from left to right, and the most by which float64 may differ from it.
static long double plain_distance(const test_case *test, size_t row, long double *tolerance) {
    long double sum = 0;
    long double magnitude = 0;
    for (size_t column = 0; column < test->recipe.width; column++) {
        long double a = gk_rows_value(&test->reference.rows, row, column);
        long double b = gk_rows_value(&test->batches[0].rows, 0, column);
        long double term = test->recipe.measure == GK_SQUARED       ? (a - b) * (a - b)
                           : test->recipe.measure == GK_NEGATED_DOT ? -a * b
                                                                    : fabsl(a - b);
        sum += term;
        magnitude += fabsl(term);
    }
    *tolerance = (magnitude * DBL_EPSILON + DBL_TRUE_MIN) * (long double)(test->recipe.width + 8);
    return sum;
}

// The first query's answers, against long double arithmetic and a count of the nearer rows.
static void check_reference(const test_case *test) {
    const gk_rows *reference = &test->reference.rows;
    const batch_answer *answer = &answers[test->number][0];
    size_t k = test->recipe.k;
    double *distances = gk_alloc(reference->count, sizeof *distances);
    gk_ref_measure_all(reference, test->recipe.measure, &test->batches[0].rows, 0, distances);
    describe(test, 0);
    size_t before_last = 0;
    size_t inside = 0;
    for (size_t row = 0; row < reference->count; row++) {
        long double tolerance = 0;
        long double plain = plain_distance(test, row, &tolerance);
        GK_CHECK_THAT(fabsl(plain - distances[row]) <= tolerance, "row %zu is at %.17g, not %.17Lg",
                      row, distances[row], plain);
        gk_neighbour each = {distances[row], row};
        before_last += k > 0 && gk_is_nearer(each, answer->nearest[k - 1]);
        if (distances[row] <= answer->within.limit) {
            GK_CHECK(inside < answer->within.ends[0] &&
                     is_same(answer->within.found[inside], each));
            inside++;
        }
    }
    GK_CHECK_EQUAL(answer->within.ends[0], inside);
    GK_CHECK_EQUAL(before_last, k ? k - 1 : 0);
    for (size_t rank = 0; rank < k; rank++) {
        GK_CHECK(answer->nearest[rank].distance == distances[answer->nearest[rank].row]);
        GK_CHECK(rank == 0 || gk_is_nearer(answer->nearest[rank - 1], answer->nearest[rank]));
    }
    free(distances);
}

static void prepare_case(void *context, size_t task, size_t worker) {
    (void)context, (void)worker;
    size_t number = CASES - 1 - task; // the large ones first
    if (gk_test_takes_case(number)) {
        cases[number] = make_case(number);
        record_case(&cases[number]);
    }
}

static void the_reference_agrees_with_plain_arithmetic(void) {
    gk_parallel_for(CASES, prepare_case, NULL);
    for (size_t number = 0; number < CASES; number++) {
        if (cases[number].reference.values) {
            check_reference(&cases[number]);
        }
    }
}

static void check_nearest(const gk_knn_kernel *kernel, void *state, size_t queries, size_t k,
                          const gk_neighbour *expected) {
    gk_neighbour *found = gk_alloc(queries * k, sizeof *found);
    memset(found, 0xff, queries * k * sizeof *found);
    kernel->nearest(state);
    kernel->fetch(state, found);
    size_t differing = 0;
    size_t first = 0;
    for (size_t at = queries * k; at-- > 0;) {
        if (!is_same(found[at], expected[at])) {
            differing++;
            first = at;
        }
    }
    GK_CHECK_THAT(differing == 0,
                  "nearest: %zu of %zu differ; query %zu, rank %zu is row %zu at %.17g, not row "
                  "%zu at %.17g",
                  differing, queries * k, first / k, first % k, (size_t)found[first].row,
                  found[first].distance, (size_t)expected[first].row, expected[first].distance);
    free(found);
}

typedef struct {
    const radius_answer *expected;
    size_t rows;
    size_t queries;
    size_t next_query;
    double *awaited; // by row: the distance that has yet to come, else NaN
    bool diverged;   // only the first difference is reported
} radius_check;

static bool check_query(radius_check *check, size_t query, const gk_neighbour *found,
                        size_t count) {
    const radius_answer *expected = check->expected;
    size_t start = query ? expected->ends[query - 1] : 0;
    for (size_t at = start; at < expected->ends[query]; at++) {
        check->awaited[expected->found[at].row] = expected->found[at].distance;
    }
    for (size_t at = 0; at < count; at++) {
        size_t row = found[at].row;
        double awaited = row < check->rows ? check->awaited[row] : NAN;
        if (isnan(awaited) || gk_bits_of(awaited) != gk_bits_of(found[at].distance)) {
            return GK_CHECK_THAT(false,
                                 "within %.17g: query %zu has row %zu at %.17g, not %.17g (nan: "
                                 "beyond the limit, or repeated)",
                                 expected->limit, query, row, found[at].distance, awaited);
        }
        check->awaited[row] = NAN;
    }
    for (size_t at = start; at < expected->ends[query]; at++) {
        gk_neighbour wanted = expected->found[at];
        if (!isnan(check->awaited[wanted.row])) {
            return GK_CHECK_THAT(false,
                                 "within %.17g: query %zu has %zu of %zu, and lacks row %zu at "
                                 "%.17g",
                                 expected->limit, query, count, expected->ends[query] - start,
                                 (size_t)wanted.row, wanted.distance);
        }
    }
    return true;
}

static void check_found(void *context, size_t first, size_t queries, const size_t *ends,
                        gk_neighbour *found) {
    radius_check *check = context;
    check->diverged =
        check->diverged ||
        !GK_CHECK_THAT(first == check->next_query && first + queries <= check->queries,
                       "within: %zu queries from %zu came when %zu was due", queries, first,
                       check->next_query);
    for (size_t query = 0; query < queries && !check->diverged; query++) {
        size_t start = query ? ends[query - 1] : 0;
        check->diverged = !check_query(check, first + query, found + start, ends[query] - start);
    }
    check->next_query = first + queries;
}

static void check_within(const gk_knn_kernel *kernel, void *state, size_t queries, size_t rows,
                         const radius_answer *expected) {
    radius_check check = {.expected = expected,
                          .rows = rows,
                          .queries = queries,
                          .awaited = gk_alloc(rows, sizeof(double))};
    for (size_t row = 0; row < rows; row++) {
        check.awaited[row] = NAN;
    }
    kernel->within(state, expected->limit, check_found, &check);
    GK_CHECK_EQUAL(check.next_query, queries);
    free(check.awaited);
}

static void check_case(const test_case *test, const gk_knn_kernel *kernel, gk_gpu *gpu) {
    gk_knn_problem problem = problem_of(test, gpu);
    describe(test, 0);
    if (kernel->suits && kernel->suits(&problem) == GK_UNABLE) {
        return;
    }
    void *state = kernel->open(&problem);
    if (!GK_CHECK(state != NULL)) {
        return;
    }
    for (size_t batch = 0; batch < BATCHES && test->recipe.batches[batch]; batch++) {
        const batch_answer *expected = &answers[test->number][batch];
        size_t queries = test->recipe.batches[batch];
        describe(test, batch);
        // Either search may be the one that makes the screen's copy.
        for (size_t turn = 0; turn < 2; turn++) {
            kernel->load(state, &test->batches[batch].rows);
            if ((test->number / GK_HARD_KINDS + test->number + turn) % 2) {
                check_within(kernel, state, queries, test->recipe.rows, &expected->within);
            } else if (problem.k > 0) {
                check_nearest(kernel, state, queries, problem.k, expected->nearest);
            }
        }
    }
    GK_CHECK(kernel->exact_pairs(state) >= 0);
    kernel->close(state);
}

static void check_cases(const gk_knn_kernel *kernel, gk_gpu *gpu) {
    for (size_t number = 0; number < CASES; number++) {
        if (cases[number].reference.values) {
            check_case(&cases[number], kernel, gpu);
        }
    }
}

static void check_back_end(const gk_back_end *back_end, gk_gpu *gpu) {
    check_cases(back_end->knn, gpu);
}

int main(void) {
    const char *claim = "finds the reference's neighbours";
    GK_RUN(the_reference_agrees_with_plain_arithmetic);
    gk_test_each_cuda_kernel(GK_SEARCHING, check_back_end, claim);
    gk_test_each_isa(check_back_end, claim);
    if (gk_test_selects_back_end(gk_tree_back_end())) {
        gk_test_begin();
        check_back_end(gk_tree_back_end(), NULL);
        gk_test_end("cpu-tree %s", claim);
    }
    for (size_t number = 0; number < CASES; number++) {
        free_case(&cases[number]);
        for (size_t batch = 0; batch < BATCHES; batch++) {
            free(answers[number][batch].nearest);
            free(answers[number][batch].within.ends);
            free(answers[number][batch].within.found);
        }
    }
    return gk_test_finish();
}
