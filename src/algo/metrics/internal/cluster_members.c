#include "algo/metrics/internal/cluster_members.h"

#include "common/memory.h"
#include "common/random.h"
#include "rows/exact_sum.h"
#include "rows/row_access.h"
#include "runtime/parallel.h"
#include "runtime/region.h"

#include <stdlib.h>

typedef struct {
    const gk_rows *rows;
    uint64_t key;
    uint64_t *digests;
} digesting;

static void digest_range(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const digesting *job = context;
    double *scratch = gk_alloc(job->rows->width, sizeof *scratch);
    for (size_t row = begin; row < end; row++) {
        const double *values = gk_rows_view(job->rows, row, 1, scratch);
        for (size_t column = 0; column < job->rows->width; column++) {
            job->digests[row] +=
                gk_random_at(job->key ^ (uint64_t)gk_bits_of(values[column]), column);
        }
    }
    free(scratch);
}

static int by_digest(const void *left, const void *right) {
    const gk_member *a = left;
    const gk_member *b = right;
    return (a->digest > b->digest) - (a->digest < b->digest);
}

static void sort_cluster(void *context, size_t cluster, size_t worker) {
    (void)worker;
    const gk_cluster_members *result = context;
    qsort(result->members + result->starts[cluster], gk_cluster_size(result, cluster),
          sizeof(gk_member), by_digest);
}

static gk_member *sorted_members(const uint32_t *clusters, const uint64_t *digests, size_t rows,
                                 size_t cluster_count, size_t *starts) {
    gk_member *members = gk_alloc(rows, sizeof *members);
    // A counting sort. Sizes are counted two entries on, so that starts[c + 1] serves as cluster
    // c's cursor and ends up at that cluster's end, which is the start of the next.
    for (size_t row = 0; row < rows; row++) {
        starts[clusters[row] + 2]++;
    }
    for (size_t cluster = 0; cluster < cluster_count; cluster++) {
        starts[cluster + 2] += starts[cluster + 1];
    }
    for (size_t row = 0; row < rows; row++) {
        members[starts[clusters[row] + 1]++] = (gk_member){digests[row], row};
    }
    gk_parallel_for(cluster_count, sort_cluster, &(gk_cluster_members){members, starts});
    return members;
}

gk_cluster_members gk_cluster_members_of(const gk_clustering *clustering, uint64_t seed) {
    const gk_rows *rows = &clustering->rows;
    size_t count = clustering->cluster_count;
    digesting job = {rows, gk_random_at(seed, 0), gk_alloc_big(rows->count, sizeof(uint64_t))};
    gk_parallel_ranges(rows->count, gk_rows_per_task(rows->width), digest_range, &job);
    gk_cluster_members result = {NULL, gk_alloc_zeroed(count + 2, sizeof(size_t))};
    if (rows->spread) {
        size_t total = 0;
        uint32_t *clusters =
            gk_join_at_first_rank(clustering->clusters, rows->count, sizeof *clusters, &total);
        uint64_t *digests =
            gk_join_at_first_rank(job.digests, rows->count, sizeof *digests, &total);
        result.members =
            clusters ? sorted_members(clusters, digests, total, count, result.starts) : NULL;
        gk_ranks_broadcast(result.starts, (count + 1) * sizeof(size_t), 0);
        gk_free_big(digests);
        gk_free_big(clusters);
    } else {
        result.members =
            sorted_members(clustering->clusters, job.digests, rows->count, count, result.starts);
    }
    gk_free_big(job.digests);
    return result;
}

void gk_cluster_members_free(gk_cluster_members *members) {
    free(members->members);
    free(members->starts);
    *members = (gk_cluster_members){0};
}
