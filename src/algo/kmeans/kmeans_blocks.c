#include "algo/kmeans/kmeans_blocks.h"

#include "common/memory.h"
#include "kernels/ref/kmeans.h"
#include "rows/row_access.h"
#include "rows/spread.h"
#include "runtime/parallel.h"
#include "runtime/region.h"

#include <stdatomic.h>
#include <stdlib.h>

typedef struct {
    gk_kmeans_problem problem;
    const gk_kmeans_kernel *back_end;
    gk_row_blocks blocks;
    size_t limbs; // of all the clusters' records
    double *centroids;
    double *weights; // of the clusters, as one block has them
    int64_t *records;

    // What the last pass found for the streamed rows. The labels are numbered from the first of
    // them.
    int64_t *streamed_records;
    gk_total streamed_inertia;
    gk_cluster *labels;
    gk_cluster *summed_labels;
    bool has_summed;
} clustering;

static void *open_block(void *context, size_t first, size_t count) {
    const clustering *self = context;
    gk_kmeans_problem block = self->problem;
    block.rows = gk_rows_slice(&self->problem.rows, first, count);
    block.weights = block.weights ? block.weights + first : NULL;
    bool is_whole = count == self->problem.rows.count && !self->problem.rows.spread;
    block.seed_trials = is_whole ? block.seed_trials : 0;
    return self->back_end->open(&block);
}

static void close_clustering(void *state) {
    clustering *self = state;
    gk_row_blocks_close(&self->blocks);
    free(self->centroids);
    free(self->weights);
    gk_free_big(self->records);
    gk_free_big(self->streamed_records);
    gk_free_big(self->labels);
    gk_free_big(self->summed_labels);
    free(self);
}

static void prepare(void *state) {
    const clustering *self = state;
    if (self->blocks.resident) {
        self->back_end->prepare(self->blocks.resident);
    }
}

static size_t centroid_bytes(const clustering *self) {
    return self->problem.k * self->problem.rows.width * sizeof(double);
}

static void share_centroids(const clustering *self) {
    if (self->blocks.resident) {
        self->back_end->set_centroids(self->blocks.resident, self->centroids);
    }
}

static void set_centroids(void *state, const double *centroids) {
    const clustering *self = state;
    memcpy(self->centroids, centroids, centroid_bytes(self));
    share_centroids(self);
}

static void get_centroids(void *state, double *centroids) {
    const clustering *self = state;
    memcpy(centroids, self->centroids, centroid_bytes(self));
}

static size_t assign_block(const clustering *self, const gk_row_block *block) {
    if (!block->is_resident) {
        self->back_end->prepare(block->state);
        self->back_end->set_centroids(block->state, self->centroids);
    }
    return self->back_end->assign(block->state);
}

// A streamed block is closed before `measure` or `accumulate` is called, so this does their work
// on it too, and keeps the results.
static size_t assign(void *state) {
    clustering *self = state;
    const gk_kmeans_kernel *back_end = self->back_end;
    if (self->streamed_records) {
        memset(self->streamed_records, 0, self->limbs * sizeof(int64_t));
    }
    self->streamed_inertia = (gk_total){{0}};
    size_t rechecked = 0;
    for (gk_row_block block = {0}; gk_next_block(&self->blocks, &block);) {
        rechecked += assign_block(self, &block);
        if (!block.is_resident) {
            gk_total_merge(&self->streamed_inertia, back_end->measure(block.state));
            back_end->accumulate(block.state, self->weights);
            back_end->add_sums(block.state, self->streamed_records);
            back_end->fetch(block.state, self->labels + (block.first - self->blocks.resident_rows),
                            NULL);
        }
    }
    return gk_count_across(self->problem.rows.spread, rechecked);
}

static void add_row(const clustering *self, size_t row, gk_cluster cluster, int sign) {
    const gk_kmeans_problem *problem = &self->problem;
    int64_t *record = self->streamed_records + cluster * gk_kmeans_record_size(problem);
    double weight = problem->weights ? problem->weights[row] : 1;
    for (size_t column = 0; column < problem->rows.width; column++) {
        gk_sum_add(problem->value_layout, record + column, problem->rows.width,
                   weight * gk_rows_value(&problem->rows, row, column), sign);
    }
    gk_sum_add(problem->weight_layout, record + gk_kmeans_weight_offset(problem), 1, weight, sign);
}

static void relabel(void *state, size_t row, gk_cluster cluster) {
    const clustering *self = state;
    if (row < self->blocks.resident_rows) {
        self->back_end->relabel(self->blocks.resident, row, cluster);
        return;
    }
    gk_cluster *label = &self->labels[row - self->blocks.resident_rows];
    add_row(self, row, *label, -1);
    add_row(self, row, cluster, 1);
    *label = cluster;
}

typedef struct {
    const clustering *self;
    atomic_size_t moved;
} counting;

static void count_moves(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    counting *job = context;
    const clustering *self = job->self;
    size_t moved = 0;
    for (size_t row = begin; row < end; row++) {
        moved += self->labels[row] != self->summed_labels[row];
        self->summed_labels[row] = self->labels[row];
    }
    job->moved += self->has_summed ? moved : end - begin;
}

// The count of moved rows is put after the records, so that one reduction adds up both.
static size_t accumulate(void *state, double *cluster_weights) {
    clustering *self = state;
    const gk_kmeans_problem *problem = &self->problem;
    counting job = {self, 0};
    gk_parallel_ranges(gk_streamed_rows(&self->blocks), gk_rows_per_task(1), count_moves, &job);
    self->has_summed = true;
    memset(self->records, 0, self->limbs * sizeof(int64_t));
    if (self->streamed_records) {
        gk_add_limbs(self->records, self->streamed_records, self->limbs);
    }
    if (self->blocks.resident) {
        job.moved += self->back_end->accumulate(self->blocks.resident, self->weights);
        self->back_end->add_sums(self->blocks.resident, self->records);
    }
    self->records[self->limbs] = (int64_t)job.moved;
    gk_reduce_across(problem->rows.spread, self->records, self->limbs + 1, GK_ADD_INTEGERS);
    const int64_t *weight = self->records + gk_kmeans_weight_offset(problem);
    for (size_t cluster = 0; cluster < problem->k; cluster++) {
        cluster_weights[cluster] =
            gk_sum_value(problem->weight_layout, weight + cluster * gk_kmeans_record_size(problem),
                         1)
                .high;
    }
    return (size_t)self->records[self->limbs];
}

static void add_sums(void *state, int64_t *records) {
    const clustering *self = state;
    gk_add_limbs(records, self->records, self->limbs);
}

typedef struct {
    const clustering *self;
    double *squared_shifts;
} moving;

static void move_centroids(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const moving *job = context;
    const gk_kmeans_problem *problem = &job->self->problem;
    size_t width = problem->rows.width;
    double *scratch = gk_alloc(width, sizeof *scratch);
    for (size_t cluster = begin; cluster < end; cluster++) {
        const int64_t *record = job->self->records + cluster * gk_kmeans_record_size(problem);
        job->squared_shifts[cluster] =
            gk_ref_move_centroid(problem, record, width, record + gk_kmeans_weight_offset(problem),
                                 job->self->centroids + cluster * width, scratch);
    }
    free(scratch);
}

static void update(void *state, double *squared_shifts) {
    enum { COST_OF_A_MEAN = 32 }; // beside that of reading a value
    moving job = {state, NULL};
    job.squared_shifts = squared_shifts;
    const gk_kmeans_problem *problem = &job.self->problem;
    gk_parallel_ranges(problem->k, gk_rows_per_task(COST_OF_A_MEAN * problem->rows.width),
                       move_centroids, &job);
    share_centroids(job.self);
}

// This and `fetch` give streamed rows' distances to their nearest centroids, not to those of their
// labels. The two agree, because Lloyd's algorithm measures only after `assign`.
static gk_total measure(void *state) {
    const clustering *self = state;
    gk_total total = self->streamed_inertia;
    if (self->blocks.resident) {
        gk_total_merge(&total, self->back_end->measure(self->blocks.resident));
    }
    gk_reduce_across(self->problem.rows.spread, total.limbs, GK_TOTAL_LIMBS, GK_ADD_INTEGERS);
    return total;
}

// Distances are seldom wanted, so those of streamed rows take a pass of their own.
static void fetch(void *state, gk_cluster *labels, double *squared_distances) {
    clustering *self = state;
    if (self->blocks.resident) {
        self->back_end->fetch(self->blocks.resident, labels, squared_distances);
    }
    if (labels) {
        gk_copy_big(labels + self->blocks.resident_rows, self->labels,
                    gk_streamed_rows(&self->blocks) * sizeof *labels);
    }
    for (gk_row_block block = {0}; squared_distances && gk_next_block(&self->blocks, &block);) {
        if (!block.is_resident) {
            assign_block(self, &block);
            self->back_end->measure(block.state);
            self->back_end->fetch(block.state, NULL, squared_distances + block.first);
        }
    }
}

static const gk_kmeans_kernel over_blocks = {
    .close = close_clustering,
    .prepare = prepare,
    .set_centroids = set_centroids,
    .get_centroids = get_centroids,
    .assign = assign,
    .relabel = relabel,
    .accumulate = accumulate,
    .add_sums = add_sums,
    .update = update,
    .measure = measure,
    .fetch = fetch,
};

static void allocate_totals(clustering *self) {
    size_t streamed = gk_streamed_rows(&self->blocks);
    self->limbs = gk_size_product(self->problem.k, gk_kmeans_record_size(&self->problem));
    self->centroids = gk_alloc(centroid_bytes(self), 1);
    self->weights = gk_alloc(self->problem.k, sizeof(double));
    self->records = gk_alloc_big(self->limbs + 1, sizeof(int64_t));
    self->streamed_records = streamed > 0 ? gk_alloc_big(self->limbs, sizeof(int64_t)) : NULL;
    self->labels = gk_alloc_big(streamed, sizeof(gk_cluster));
    self->summed_labels = gk_alloc_big(streamed, sizeof(gk_cluster));
}

bool gk_kmeans_engine_open(gk_kmeans_engine *engine, const gk_kmeans_kernel *back_end,
                           gk_block_limits limits, size_t *needed) {
    clustering *self = gk_alloc(1, sizeof *self);
    *self = (clustering){
        engine->problem, back_end,
        .blocks = {engine->problem.rows, limits, open_block, back_end->close, .context = self}};
    if (!gk_row_blocks_open(&self->blocks)) {
        *needed = gk_row_blocks_least_memory(&self->blocks);
        free(self);
        return false;
    }
    engine->back_end = back_end;
    engine->streamed_rows = gk_streamed_rows(&self->blocks);
    if (engine->streamed_rows == 0 && !engine->problem.rows.spread) {
        engine->kernel = back_end;
        engine->state = self->blocks.resident;
        free(self);
    } else {
        allocate_totals(self);
        engine->kernel = &over_blocks;
        engine->state = self;
    }
    return true;
}
