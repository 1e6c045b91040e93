// Jobs that fill a card several times over, and overflow its batches and pools. They are too large
// for the reference kernels, so the CPU back end, which the other tests hold to those, answers.
#include "common/memory.h"
#include "device/back_ends.h"
#include "kernels/cpu/kmeans/kmeans.h"
#include "kernels/cpu/knn/knn.h"
#include "kernels/kmeans_problem.h"
#include "rows/row_access.h"
#include "testing/card.h"
#include "testing/digests.h"
#include "testing/hard_data.h"

static gk_gpu *gpu;

static gk_rows hard_rows(gk_hard_kind kind, size_t first, size_t count, size_t width) {
    float *values = gk_alloc(count, width * sizeof *values);
    gk_hard_fill((gk_hard_data){kind, GK_FLOAT32, 1}, first, count, width, values);
    return (gk_rows){.values = values, .type = GK_FLOAT32, .count = count, .width = width};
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
