#include "kernels/cpu/kmeans/kmeans.h"

#include "common/memory.h"
#include "kernels/cpu/kmeans/cluster_sums.h"
#include "kernels/cpu/kmeans/minibatch/loops.h"
#include "kernels/cpu/kmeans/nearest.h"
#include "kernels/cpu/kmeans/seed_trials.h"
#include "rows/row_access.h"
#include "runtime/parallel.h"
#include "runtime/region.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct {
    gk_kmeans_problem problem;
    const gk_cpu_ops *ops;
    double *centroids;
    gk_cluster *labels;
    double *distances;
    gk_cluster_sums sums;

    gk_nearest_search search;
    gk_seed_trials_state *seeding; // NULL if the problem has no trials
} cpu_state;

static void *open_with(gk_isa isa, const gk_kmeans_problem *problem) {
    const gk_cpu_ops *ops = gk_cpu_ops_for(isa);
    size_t count = problem->rows.count;
    size_t width = problem->rows.width;
    cpu_state *self = gk_alloc(1, sizeof *self);
    *self = (cpu_state){
        .problem = *problem,
        .ops = ops,
        .centroids = gk_alloc_aligned(problem->k, width * sizeof(double)),
        .labels = gk_alloc_big(count, sizeof(gk_cluster)),
        .distances = gk_alloc_big(count, sizeof(double)),
        .search = {.ops = ops,
                   .screen = gk_fastest_screen(isa, width),
                   .rows = problem->rows,
                   .k = problem->k},
    };
    self->sums = gk_cluster_sums_open(&self->problem, ops);
    if (problem->seed_trials > 0) {
        self->seeding = gk_seed_trials_open(&self->problem, ops, self->search.screen);
    }
    return self;
}

static void cpu_close(void *state) {
    cpu_state *self = state;
    free(self->centroids);
    gk_free_big(self->labels);
    gk_free_big(self->distances);
    gk_cluster_sums_close(&self->sums);
    gk_nearest_close(&self->search);
    gk_seed_trials_close(self->seeding);
    free(self);
}

static void cpu_prepare(void *state) {
    cpu_state *self = state;
    gk_nearest_prepare(&self->search);
}

static void cpu_set_centroids(void *state, const double *centroids) {
    cpu_state *self = state;
    memcpy(self->centroids, centroids, self->problem.k * self->problem.rows.width * sizeof(double));
}

static void cpu_get_centroids(void *state, double *centroids) {
    cpu_state *self = state;
    memcpy(centroids, self->centroids, self->problem.k * self->problem.rows.width * sizeof(double));
}

static size_t cpu_assign(void *state) {
    cpu_state *self = state;
    return gk_find_nearest(&self->search, self->centroids, self->labels);
}

static void cpu_relabel(void *state, size_t row, gk_cluster cluster) {
    cpu_state *self = state;
    self->labels[row] = cluster;
    gk_margins_forget(&self->search.margins, row);
}

static size_t cpu_accumulate(void *state, double *cluster_weights) {
    cpu_state *self = state;
    return gk_cluster_sums_follow(&self->sums, self->labels, cluster_weights);
}

static void cpu_add_sums(void *state, int64_t *records) {
    cpu_state *self = state;
    gk_cluster_sums_add_to(&self->sums, records);
}

static void cpu_update(void *state, double *squared_shifts) {
    cpu_state *self = state;
    gk_cluster_sums_move_centroids(&self->sums, self->centroids, squared_shifts);
}

static double weight_of(const cpu_state *self, size_t row) {
    return self->problem.weights ? self->problem.weights[row] : 1;
}

typedef struct {
    cpu_state *self;
    pthread_mutex_t lock;
    gk_total total;
} measuring;

static void measure_rows(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    measuring *job = context;
    cpu_state *self = job->self;
    const gk_rows *rows = &self->problem.rows;
    double *scratch = gk_alloc_aligned(rows->width, sizeof *scratch);
    gk_total total = {{0}};
    for (size_t row = begin; row < end; row++) {
        self->distances[row] = self->ops->squared_distance(
            gk_rows_view(rows, row, 1, scratch), self->centroids + self->labels[row] * rows->width,
            rows->width);
        gk_total_add(total.limbs, 1, weight_of(self, row) * self->distances[row]);
        if (row % (1U << 20) == 0) {
            gk_total_carry(total.limbs, 1);
        }
    }
    free(scratch);

    pthread_mutex_lock(&job->lock);
    gk_total_merge(&job->total, total);
    pthread_mutex_unlock(&job->lock);
}

static gk_total cpu_measure(void *state) {
    measuring job = {.self = state, .lock = PTHREAD_MUTEX_INITIALIZER};
    const gk_rows *rows = &job.self->problem.rows;
    gk_parallel_ranges(rows->count, gk_rows_per_task(rows->width), measure_rows, &job);
    return job.total;
}

static void cpu_fetch(void *state, gk_cluster *labels, double *squared_distances) {
    cpu_state *self = state;
    if (labels) {
        gk_copy_big(labels, self->labels, self->problem.rows.count * sizeof *labels);
    }
    if (squared_distances) {
        gk_copy_big(squared_distances, self->distances, self->problem.rows.count * sizeof(double));
    }
}

static void cpu_seed_try(void *state, const size_t *candidates, size_t trials, bool first,
                         double *block_sums) {
    cpu_state *self = state;
    gk_seed_trials_try(self->seeding, candidates, trials, first, block_sums);
}

static const double *cpu_seed_keep(void *state, size_t trial) {
    cpu_state *self = state;
    return gk_seed_trials_keep(self->seeding, trial);
}

#define OPEN(isa)                                                                                  \
    static void *open_##isa(const gk_kmeans_problem *problem) {                                    \
        return open_with(isa, problem);                                                            \
    }
GK_EACH_ISA(OPEN)

#define KERNEL(isa)                                                                                \
    {.open = open_##isa,                                                                           \
     .close = cpu_close,                                                                           \
     .prepare = cpu_prepare,                                                                       \
     .set_centroids = cpu_set_centroids,                                                           \
     .get_centroids = cpu_get_centroids,                                                           \
     .assign = cpu_assign,                                                                         \
     .relabel = cpu_relabel,                                                                       \
     .accumulate = cpu_accumulate,                                                                 \
     .add_sums = cpu_add_sums,                                                                     \
     .update = cpu_update,                                                                         \
     .measure = cpu_measure,                                                                       \
     .fetch = cpu_fetch,                                                                           \
     .seed_try = cpu_seed_try,                                                                     \
     .seed_keep = cpu_seed_keep,                                                                   \
     .minibatch = &gk_minibatch_cpu_kernels[isa]},

const gk_kmeans_kernel gk_kmeans_cpu_kernels[GK_ISA_COUNT] = {GK_EACH_ISA(KERNEL)};
