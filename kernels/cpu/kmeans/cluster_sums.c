#include "kernels/cpu/kmeans/cluster_sums.h"

#include "common/memory.h"
#include "kernels/ref/kmeans.h"
#include "rows/prefetch.h"
#include "rows/row_access.h"
#include "runtime/paging.h"
#include "runtime/parallel.h"
#include "runtime/region.h"

#include <stdatomic.h>
#include <stdlib.h>

static size_t padded(size_t limbs) {
    return (limbs + GK_DIGIT_PADDING - 1) / GK_DIGIT_PADDING * GK_DIGIT_PADDING;
}

static size_t weight_offset(const gk_cluster_sums *sums) {
    return (size_t)sums->digit_rows.limbs * sums->digit_rows.stride;
}

static int64_t *record_of(const gk_cluster_sums *sums, size_t replica, size_t cluster) {
    return sums->records + (replica * sums->problem->k + cluster) * sums->record_size;
}

static void clear_labels(void *labels, size_t begin, size_t end, size_t worker) {
    (void)worker;
    for (size_t row = begin; row < end; row++) {
        ((gk_cluster *)labels)[row] = GK_NO_CLUSTER;
    }
}

gk_cluster_sums gk_cluster_sums_open(const gk_kmeans_problem *problem, const gk_cpu_ops *ops) {
    enum { ROWS_PER_REPLICATED_CLUSTER = 64 };
    const gk_rows *rows = &problem->rows;
    size_t tasks = rows->count / gk_rows_per_task(rows->width) + 1;
    tasks = tasks < gk_thread_count() ? tasks : gk_thread_count();
    bool replicates = rows->count / tasks >= ROWS_PER_REPLICATED_CLUSTER * problem->k;
    gk_cluster_sums sums = {.problem = problem,
                            .ops = ops,
                            .replicas = replicates ? tasks : 1,
                            .owners = replicates ? 1 : tasks};

    int value_limbs = problem->value_layout.limbs;
    int limbs = value_limbs + problem->weight_layout.limbs;
    sums.rounders = gk_alloc((size_t)limbs, sizeof(double));
    for (int limb = 0; limb < limbs; limb++) {
        sums.rounders[limb] = limb < value_limbs
                                  ? gk_sum_rounder(problem->value_layout, limb)
                                  : gk_sum_rounder(problem->weight_layout, limb - value_limbs);
    }
    sums.digit_rows = (gk_digit_rows){rows->width, padded(rows->width), value_limbs, sums.rounders};
    sums.record_size = weight_offset(&sums) + padded((size_t)problem->weight_layout.limbs);
    sums.records = gk_alloc_big(sums.replicas * problem->k, sums.record_size * sizeof(int64_t));
    sums.labels = gk_alloc_big(rows->count, sizeof *sums.labels);
    gk_parallel_ranges(rows->count, 1 << 19, clear_labels, sums.labels);
    return sums;
}

void gk_cluster_sums_close(gk_cluster_sums *sums) {
    free(sums->rounders);
    gk_free_big(sums->records);
    gk_free_big(sums->labels);
    *sums = (gk_cluster_sums){0};
}

static void move_row(const gk_cluster_sums *sums, size_t row, int64_t *from, int64_t *to,
                     double *scratch) {
    const gk_kmeans_problem *problem = sums->problem;
    double weight = problem->weights ? problem->weights[row] : 1;
    const double *values = gk_rows_view(&problem->rows, row, 1, scratch);
    sums->ops->move_digits(&sums->digit_rows, values, weight, from, to);

    const double *rounders = sums->rounders + sums->digit_rows.limbs;
    for (size_t limb = (size_t)problem->weight_layout.limbs; limb-- > 0;) {
        int64_t digit = gk_sum_take_digit(&weight, rounders[limb]);
        if (from) {
            from[weight_offset(sums) + limb] -= digit;
        }
        if (to) {
            to[weight_offset(sums) + limb] += digit;
        }
    }
}

typedef struct {
    gk_cluster_sums *sums;
    const gk_cluster *labels;
    atomic_size_t moved;
} following;

static bool owns(const gk_cluster_sums *sums, size_t owner, gk_cluster cluster) {
    return cluster != GK_NO_CLUSTER &&
           (sums->owners == 1 || cluster % (gk_cluster)sums->owners == owner);
}

// NULL unless the cluster is this owner's.
static int64_t *owned_record(const gk_cluster_sums *sums, size_t replica, size_t owner,
                             gk_cluster cluster) {
    return owns(sums, owner, cluster) ? record_of(sums, replica, cluster) : NULL;
}

// Listing the rows first avoids a branch on each, and lets their cache misses overlap. Late in a
// run whole stretches have none.
static size_t list_moves(const following *job, size_t owner, size_t begin, size_t end,
                         size_t *listed) {
    enum { STRETCH = 64 };
    const gk_cluster_sums *sums = job->sums;
    const gk_cluster *before = sums->labels;
    const gk_cluster *after = job->labels;
    size_t count = 0;
    for (size_t first = begin; first < end; first += STRETCH) {
        size_t last = gk_least(first + STRETCH, end);
        if (memcmp(before + first, after + first, (last - first) * sizeof *after) != 0) {
            for (size_t row = first; row < last; row++) {
                listed[count] = row;
                count += after[row] != before[row];
            }
        }
    }
    if (sums->owners == 1) {
        return count;
    }
    size_t owned = 0;
    for (size_t at = 0; at < count; at++) {
        size_t row = listed[owned] = listed[at];
        owned += owns(sums, owner, before[row]) || owns(sums, owner, after[row]);
    }
    return owned;
}

static void follow_share(void *context, size_t task, size_t worker) {
    enum { BATCH = 2048 };
    (void)worker;
    following *job = context;
    const gk_cluster_sums *sums = job->sums;
    const gk_rows *rows = &sums->problem->rows;
    size_t replica = task / sums->owners;
    size_t owner = task % sums->owners;
    size_t end = rows->count * (replica + 1) / sums->replicas;
    double *scratch = gk_alloc(rows->width, sizeof *scratch);
    size_t listed[BATCH] = {0};
    size_t ahead = gk_clamp(256 / rows->width, 1, 16);
    size_t moved = 0;
    for (size_t first = rows->count * replica / sums->replicas; first < end; first += BATCH) {
        gk_will_touch(job->labels + first);
        size_t count = list_moves(job, owner, first, gk_least(first + BATCH, end), listed);
        for (size_t at = 0; at < gk_least(count, ahead); at++) {
            gk_prefetch_row(rows, listed[at]);
        }
        for (size_t at = 0; at < count; at++) {
            if (at + ahead < count) {
                gk_prefetch_row(rows, listed[at + ahead]);
            }
            size_t row = listed[at];
            int64_t *to = owned_record(sums, replica, owner, job->labels[row]);
            move_row(sums, row, owned_record(sums, replica, owner, sums->labels[row]), to, scratch);
            moved += to != NULL;
            if (sums->owners == 1) {
                sums->labels[row] = job->labels[row];
            }
        }
    }
    free(scratch);
    job->moved += moved;
}

// Adds up the replicas of a cluster's record, from limb `first` on.
static void merge_replicas(const gk_cluster_sums *sums, size_t cluster, size_t first,
                           int64_t *merged) {
    size_t count = sums->record_size - first;
    memcpy(merged, record_of(sums, 0, cluster) + first, count * sizeof *merged);
    for (size_t replica = 1; replica < sums->replicas; replica++) {
        const int64_t *limbs = record_of(sums, replica, cluster) + first;
        for (size_t limb = 0; limb < count; limb++) {
            merged[limb] += limbs[limb];
        }
    }
}

size_t gk_cluster_sums_follow(gk_cluster_sums *sums, const gk_cluster *labels,
                              double *cluster_weights) {
    const gk_kmeans_problem *problem = sums->problem;
    following job = {.sums = sums, .labels = labels};
    gk_parallel_for(sums->replicas * sums->owners, follow_share, &job);
    if (sums->owners > 1) { // each of them had to see the old labels
        gk_copy_big(sums->labels, labels, problem->rows.count * sizeof *labels);
    }
    int64_t *merged = gk_alloc(sums->record_size - weight_offset(sums), sizeof *merged);
    for (size_t cluster = 0; cluster < problem->k; cluster++) {
        merge_replicas(sums, cluster, weight_offset(sums), merged);
        cluster_weights[cluster] = gk_sum_value(problem->weight_layout, merged, 1).high;
    }
    free(merged);
    return job.moved;
}

void gk_cluster_sums_add_to(const gk_cluster_sums *sums, int64_t *records) {
    const gk_kmeans_problem *problem = sums->problem;
    size_t width = problem->rows.width;
    for (size_t at = 0; at < sums->replicas * problem->k; at++) {
        const int64_t *own = sums->records + at * sums->record_size;
        int64_t *record = records + at % problem->k * gk_kmeans_record_size(problem);
        for (size_t limb = 0; limb < (size_t)problem->value_layout.limbs; limb++) {
            gk_add_limbs(record + limb * width, own + limb * sums->digit_rows.stride, width);
        }
        gk_add_limbs(record + gk_kmeans_weight_offset(problem), own + weight_offset(sums),
                     (size_t)problem->weight_layout.limbs);
    }
}

typedef struct {
    const gk_cluster_sums *sums;
    double *centroids;
    double *squared_shifts;
} moving;

static void move_centroids(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const moving *job = context;
    const gk_cluster_sums *sums = job->sums;
    size_t width = sums->problem->rows.width;
    int64_t *merged = gk_alloc(sums->record_size, sizeof *merged);
    double *scratch = gk_alloc(width, sizeof *scratch);
    for (size_t cluster = begin; cluster < end; cluster++) {
        merge_replicas(sums, cluster, 0, merged);
        job->squared_shifts[cluster] = gk_ref_move_centroid(
            sums->problem, merged, sums->digit_rows.stride, merged + weight_offset(sums),
            job->centroids + cluster * width, scratch);
    }
    free(scratch);
    free(merged);
}

void gk_cluster_sums_move_centroids(const gk_cluster_sums *sums, double *centroids,
                                    double *squared_shifts) {
    enum { COST_OF_A_MEAN = 32 }; // beside that of reading a value
    moving job = {.sums = sums};
    job.centroids = centroids;
    job.squared_shifts = squared_shifts;
    size_t grain = gk_rows_per_task(COST_OF_A_MEAN * sums->problem->rows.width);
    gk_parallel_ranges(sums->problem->k, grain, move_centroids, &job);
}
