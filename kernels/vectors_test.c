// The vector operations against plain loops. Values are small integers, so any order of summing
// them is exact.
#include "common/memory.h"
#include "kernels/cuda/back_ends.h"
#include "kernels/logreg.h"
#include "testing/card.h"
#include "testing/testing.h"

typedef struct {
    gk_vectors vectors;
    size_t length;
    double *host; // a copy of the storage: GK_MOST_TERMS vectors, a result, and a square matrix
    double *expected;
} bench;

static double *on_device(const bench *test, size_t vector) {
    return test->vectors.storage + vector * test->length;
}

static const double *on_host(const bench *test, size_t vector) {
    return test->host + vector * test->length;
}

static void check_result(const bench *test, const char *operation, double tolerance) {
    double *given = gk_alloc(test->length, sizeof *given);
    test->vectors.ops->get(&test->vectors, given, on_device(test, GK_MOST_TERMS), test->length);
    size_t wrong = 0;
    for (size_t at = 0; at < test->length; at++) {
        wrong += !(fabs(given[at] - test->expected[at]) <= tolerance);
    }
    GK_CHECK_THAT(wrong == 0, "%s: %zu values are wrong", operation, wrong);
    free(given);
}

static void check_dots(const bench *test, size_t count) {
    gk_vector_pair pairs[GK_MOST_TERMS];
    double given[GK_MOST_TERMS];
    for (size_t pair = 0; pair < count; pair++) {
        pairs[pair] = (gk_vector_pair){on_device(test, pair), on_device(test, pair / 2)};
    }
    test->vectors.ops->dots(&test->vectors, pairs, count, given);
    for (size_t pair = 0; pair < count; pair++) {
        double sum = 0;
        for (size_t at = 0; at < test->length; at++) {
            sum += on_host(test, pair)[at] * on_host(test, pair / 2)[at];
        }
        GK_CHECK_NEAR(given[pair], sum, 0);
    }
}

// The last term is the result itself.
static void check_combine_and_balance(const bench *test, size_t count) {
    const gk_vectors *vectors = &test->vectors;
    gk_term terms[GK_MOST_TERMS];
    memset(test->expected, 0, test->length * sizeof(double));
    for (size_t term = 0; term < count; term++) {
        size_t vector = GK_MOST_TERMS + 1 - count + term;
        terms[term] = (gk_term){(double)term - 2.5, on_device(test, vector),
                                term % 2 ? on_device(test, 0) : NULL};
        for (size_t at = 0; at < test->length; at++) {
            test->expected[at] +=
                terms[term].factor * on_host(test, vector)[at] * (term % 2 ? test->host[at] : 1);
        }
    }
    vectors->ops->combine(vectors, on_device(test, GK_MOST_TERMS), terms, count);
    check_result(test, "combine", 0);

    for (size_t column = 0; column < vectors->pitch; column++) {
        double sum = 0;
        for (size_t at = column; at < test->length; at += vectors->pitch) {
            sum += test->expected[at];
        }
        for (size_t at = column; at < test->length; at += vectors->pitch) {
            test->expected[at] -= sum / (double)vectors->rows;
        }
    }
    vectors->ops->balance(vectors, on_device(test, GK_MOST_TERMS));
    check_result(test, "balance", 1e-10);
}

static void check_transform(const bench *test, size_t side) {
    const double *matrix = on_host(test, GK_MOST_TERMS + 1);
    for (size_t at = 0; at < test->length; at++) {
        test->expected[at] = 0;
        for (size_t depth = 0; depth < side; depth++) {
            test->expected[at] +=
                test->host[at / side * side + depth] * matrix[depth * side + at % side];
        }
    }
    test->vectors.ops->transform(&test->vectors, on_device(test, GK_MOST_TERMS), on_device(test, 0),
                                 on_device(test, GK_MOST_TERMS + 1), side);
    check_result(test, "transform", 0);
}

static void check_operations(const gk_vector_ops *ops, gk_gpu *gpu) {
    static const size_t shapes[][2] = {{1, 8},    {3, 8},    {1, 1032},  {10, 72},
                                       {16, 792}, {17, 136}, {300, 264}, {40000, 8}};
    for (size_t number = 0; number < sizeof shapes / sizeof *shapes; number++) {
        size_t length = shapes[number][0] * shapes[number][1];
        size_t side = length < 1000 ? length : shapes[number][1];
        size_t size = (GK_MOST_TERMS + 1) * length + side * side;
        bench test = {{ops, gpu, shapes[number][0], shapes[number][1], .storage_size = size},
                      length,
                      gk_alloc(size, sizeof(double)),
                      gk_alloc(length, sizeof(double))};
        gk_test_context("%zu rows of %zu", test.vectors.rows, test.vectors.pitch);
        gk_test_random random = {number};
        for (size_t at = 0; at < size; at++) {
            test.host[at] = (double)gk_test_below(&random, 19) - 9;
        }
        if (GK_CHECK(ops->open(&test.vectors))) {
            ops->put(&test.vectors, test.vectors.storage, test.host, size);
            size_t count = number % 2 ? GK_MOST_TERMS : 1 + number;
            check_dots(&test, count);
            check_combine_and_balance(&test, count);
            check_transform(&test, side);
            ops->close(&test.vectors);
        }
        free(test.host);
        free(test.expected);
    }
}

static void the_cpu_agrees_with_plain_loops(void) {
    check_operations(&gk_cpu_vector_ops, NULL);
}

static void the_card_agrees_with_plain_loops(void) {
    gk_gpu *gpu = gk_gpu_start(0);
    if (gk_test_has_card(gpu)) {
        check_operations(gk_logreg_direct_kernel.vectors, gpu);
    }
    gk_gpu_stop(gpu);
}

int main(void) {
    GK_RUN(the_cpu_agrees_with_plain_loops);
    GK_RUN(the_card_agrees_with_plain_loops);
    return gk_test_finish();
}
