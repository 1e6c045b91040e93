// Jobs that fill a card several times over, and overflow its batches and pools. They are too large
// for the reference kernels, so the CPU back end, which the other tests hold to those, answers.
#include "common/memory.h"
#include "device/back_ends.h"
#include "kernels/cpu/kmeans/kmeans.h"
#include "kernels/cpu/knn/knn.h"
#include "kernels/kmeans_problem.h"
#include "rows/row_access.h"
#include "testing/card.h"
#include "testing/hard_data.h"

static gk_gpu *gpu;

static gk_rows hard_rows(gk_hard_kind kind, size_t first, size_t count, size_t width) {
    float *values = gk_alloc(count, width * sizeof *values);
    gk_hard_fill((gk_hard_data){kind, GK_FLOAT32, 1}, first, count, width, values);
    return (gk_rows){.values = values, .type = GK_FLOAT32, .count = count, .width = width};
}

static uint64_t mix(uint64_t digest, uint64_t value) {
    gk_test_random random = {digest ^ value};
    return gk_test_bits(&random);
}

// Of the labels and the inertia after each iteration. There are enough of them for margins to pass
// most rows over, and late on a row is relabelled and a centroid jumps.
static uint64_t lloyd_digest(const gk_kmeans_kernel *kernel, const gk_kmeans_problem *problem) {
    enum { ITERATIONS = 16, RELABELLING = 11, JUMP = 13 };
    const gk_rows *rows = &problem->rows;
    double *centroids = gk_alloc(problem->k, rows->width * sizeof *centroids);
    gk_cluster *labels = gk_alloc(rows->count, sizeof *labels);
    for (size_t at = 0; at < problem->k * rows->width; at++) {
        centroids[at] = gk_rows_value(rows, at / rows->width, at % rows->width);
    }
    void *state = kernel->open(problem);
    kernel->prepare(state);
    kernel->set_centroids(state, centroids);
    uint64_t digest = 0;
    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
        kernel->assign(state);
        digest = mix(digest, (uint64_t)gk_bits_of(gk_total_value(kernel->measure(state))));
        kernel->fetch(state, labels, NULL);
        for (size_t row = 0; row < rows->count; row++) {
            digest = mix(digest, labels[row]);
        }
        if (iteration == RELABELLING) {
            kernel->relabel(state, 0, (gk_cluster)((labels[0] + 1) % problem->k));
        }
        digest = mix(digest, kernel->accumulate(state, centroids));
        kernel->update(state, centroids);
        if (iteration == JUMP) {
            kernel->get_centroids(state, centroids);
            gk_rows_load(rows, rows->count / 2, 1, centroids);
            kernel->set_centroids(state, centroids);
        }
    }
    kernel->close(state);
    free(labels);
    free(centroids);
    return digest;
}

static void check_lloyd(gk_hard_kind kind, size_t rows, size_t width, size_t k) {
    gk_kmeans_problem problem = {.rows = hard_rows(kind, 0, rows, width), .k = k, .gpu = gpu};
    gk_column_stats *columns = gk_column_ranges_of(&problem.rows);
    size_t culprit = 0;
    GK_CHECK(gk_kmeans_lay_out(&problem, columns, &culprit));
    uint64_t expected = lloyd_digest(&gk_kmeans_cpu_kernels[gk_isa_best()], &problem);
    for (const gk_back_end *each = gk_back_ends; each->name; each++) {
        if (gk_back_end_runs_on(each, gpu) && gk_back_end_for_kmeans(&problem, each)) {
            gk_test_context("%s, %s, %zu x %zu, k %zu", each->name, gk_hard_name(kind), rows, width,
                            k);
            GK_CHECK(lloyd_digest(each->kmeans, &problem) == expected);
        }
    }
    free(columns);
    free((void *)problem.rows.values);
}

static void small_clusterings_of_every_kind_match_the_cpu(void) {
    static const size_t widths[] = {1, 2, 8, 9, 12, 16, 40};
    for (gk_hard_kind kind = 0; kind < GK_HARD_KINDS; kind++) {
        for (size_t at = 0; at < sizeof widths / sizeof *widths; at++) {
            check_lloyd(kind, 3001, widths[at], at % 2 ? 5 : 37);
        }
    }
}

static void large_clusterings_match_the_cpu(void) {
    check_lloyd(GK_HARD_BLOBS, 500009, 16, 40);
    check_lloyd(GK_HARD_BLOBS, 1200007, 7, 1100);
    check_lloyd(GK_HARD_TIES, 150001, 20, 300);
    check_lloyd(GK_HARD_OUTLIERS, 110003, 130, 140);
    check_lloyd(GK_HARD_LOBES, 80021, 256, 130);
    check_lloyd(GK_HARD_UNIFORM, 40009, 330, 700);
}

typedef struct {
    uint64_t digest;
    size_t queries;
    size_t found;
} answers;

static uint64_t neighbour_digest(size_t place, gk_neighbour neighbour) {
    return mix(mix(place, neighbour.row), (uint64_t)gk_bits_of(neighbour.distance));
}

// A sum, since the order within a query is free.
static void take_answers(void *context, size_t first, size_t queries, const size_t *ends,
                         gk_neighbour *found) {
    answers *so_far = context;
    GK_CHECK_EQUAL(first, so_far->queries);
    for (size_t query = 0, at = 0; query < queries; query++) {
        for (; at < ends[query]; at++) {
            so_far->digest += neighbour_digest(mix(0, first + query), found[at]);
        }
    }
    so_far->queries += queries;
    so_far->found += ends[queries - 1];
}

static answers search(const gk_knn_kernel *kernel, const gk_knn_problem *problem,
                      const gk_rows *queries, double limit) {
    answers result = {0};
    gk_neighbour *nearest = gk_alloc(queries->count, problem->k * sizeof *nearest);
    void *state = kernel->open(problem);
    kernel->load(state, queries);
    kernel->nearest(state);
    kernel->fetch(state, nearest);
    for (size_t at = 0; at < queries->count * problem->k; at++) {
        result.digest += neighbour_digest(mix(1, at), nearest[at]);
    }
    kernel->within(state, limit, take_answers, &result);
    GK_CHECK_EQUAL(result.queries, queries->count);
    kernel->close(state);
    free(nearest);
    return result;
}

// Returns how many rows were within the limit.
static size_t check_search(gk_rows reference, gk_rows queries, size_t k, double limit) {
    gk_knn_problem problem = {reference, GK_SQUARED, k, queries.count, .gpu = gpu};
    answers expected = search(&gk_knn_cpu_kernels[gk_isa_best()], &problem, &queries, limit);
    for (const gk_back_end *each = gk_back_ends; each->name; each++) {
        const gk_knn_kernel *kernel = each->knn;
        if (kernel && gk_back_end_runs_on(each, gpu)) {
            gk_test_context("%s, %zu x %zu, %zu queries", each->name, reference.count,
                            reference.width, queries.count);
            answers found = search(kernel, &problem, &queries, limit);
            GK_CHECK_EQUAL(found.found, expected.found);
            GK_CHECK(found.digest == expected.digest);
        }
    }
    free((void *)reference.values);
    free((void *)queries.values);
    return expected.found;
}

static void large_searches_match_the_cpu(void) {
    GK_CHECK(check_search(hard_rows(GK_HARD_UNIFORM, 0, 100003, 40),
                          hard_rows(GK_HARD_UNIFORM, 100003, 16384, 40), 30, 3) > 0);
    GK_CHECK(check_search(hard_rows(GK_HARD_BLOBS, 0, 30011, 300),
                          hard_rows(GK_HARD_BLOBS, 30011, 3001, 300), 500, 520) > 0);
}

static void answers_larger_than_the_pool_come_whole(void) {
    enum { POOL = 1 << 22 };
    GK_CHECK(check_search(hard_rows(GK_HARD_DUPLICATES, 0, 120011, 9),
                          hard_rows(GK_HARD_DUPLICATES, 0, 1500, 9), 7, 0) > POOL);
    GK_CHECK_EQUAL(check_search(hard_rows(GK_HARD_UNIFORM, 0, POOL + 1001, 1),
                                hard_rows(GK_HARD_UNIFORM, 0, 2, 1), 3, 1),
                   2 * (POOL + 1001));
}

// The direct search sets its bar from a few runs of rows. When the rows are sorted, thousands lie
// between two such runs, and all of them beat the bar of a query in the middle.
static void sorted_rows_that_overflow_a_round_are_found(void) {
    gk_rows reference = hard_rows(GK_HARD_UNIFORM, 0, 3000017, 1);
    for (size_t row = 0; row < reference.count; row++) {
        ((float *)reference.values)[row] = (float)row / (float)reference.count;
    }
    GK_CHECK(check_search(reference, hard_rows(GK_HARD_UNIFORM, 0, 200, 1), 1, 1e-10) > 0);
}

int main(void) {
    gpu = gk_gpu_start(0);
    GK_RUN_ON(gpu, small_clusterings_of_every_kind_match_the_cpu);
    GK_RUN_ON(gpu, large_clusterings_match_the_cpu);
    GK_RUN_ON(gpu, large_searches_match_the_cpu);
    GK_RUN_ON(gpu, answers_larger_than_the_pool_come_whole);
    GK_RUN_ON(gpu, sorted_rows_that_overflow_a_round_are_found);
    gk_gpu_stop(gpu);
    return gk_test_finish();
}
