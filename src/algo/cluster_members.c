#include "algo/cluster_members.h"

#include "common/exact_sum.h"
#include "common/memory.h"
#include "common/parallel.h"
#include "common/random.h"
#include "common/row_access.h"

#include <stdlib.h>

typedef struct {
    const gk_rows *rows;
    uint64_t key;
    gk_cluster_members result;
} ordering;

static void digest_range(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const ordering *job = context;
    double *scratch = gk_alloc(job->rows->width, sizeof *scratch);
    for (gk_member *member = job->result.members + begin; member < job->result.members + end;
         member++) {
        const double *values = gk_rows_view(job->rows, member->row, 1, scratch);
        for (size_t column = 0; column < job->rows->width; column++) {
            member->digest += gk_random_at(job->key ^ (uint64_t)gk_bits_of(values[column]), column);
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
    const gk_cluster_members *result = &((const ordering *)context)->result;
    qsort(result->members + result->starts[cluster], gk_cluster_size(result, cluster),
          sizeof(gk_member), by_digest);
}

gk_cluster_members gk_cluster_members_of(const gk_clustering *clustering, uint64_t seed) {
    const gk_rows *rows = &clustering->rows;
    gk_member *members = gk_alloc(rows->count, sizeof *members);
    // Counted two places on, each start moves into its own place as its cluster's predecessor
    // fills.
    size_t *starts = gk_alloc_zeroed(clustering->cluster_count + 2, sizeof *starts);
    for (size_t row = 0; row < rows->count; row++) {
        starts[clustering->clusters[row] + 2]++;
    }
    for (size_t cluster = 0; cluster < clustering->cluster_count; cluster++) {
        starts[cluster + 2] += starts[cluster + 1];
    }
    for (size_t row = 0; row < rows->count; row++) {
        members[starts[clustering->clusters[row] + 1]++] = (gk_member){0, row};
    }
    ordering job = {rows, gk_random_at(seed, 0), {members, starts}};
    gk_parallel_ranges(rows->count, gk_rows_per_task(rows->width), digest_range, &job);
    gk_parallel_for(clustering->cluster_count, sort_cluster, &job);
    return job.result;
}

void gk_cluster_members_free(gk_cluster_members *members) {
    free(members->members);
    free(members->starts);
    *members = (gk_cluster_members){0};
}
