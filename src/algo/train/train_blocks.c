#include "algo/train/train_blocks.h"

#include "algo/train/row_copies.h"
#include "common/memory.h"
#include "rows/row_access.h"
#include "rows/spread.h"
#include "runtime/region.h"

#include <stdlib.h>
#include <string.h>

enum { PARAMETERS, GRADIENT, BLOCK_GRADIENT, VECTORS };

typedef struct {
    gk_logreg_problem problem;
    const gk_logreg_kernel *back_end;
    gk_row_blocks blocks;
    gk_vectors vectors; // on the device: those named above, then an epoch's units and keeps
} trainer;

static double *vector(const trainer *self, size_t which) {
    return self->vectors.storage + which * gk_vector_length(&self->vectors);
}

// Opens the back end on some of the rows, with no more replicas than they have batches.
static void *open_on(const trainer *self, gk_logreg_problem part) {
    if (part.replicas > 0) {
        part.replicas = gk_clamp(gk_ceil_div(part.rows.count, part.batch), 1, part.replicas);
    }
    return self->back_end->open(&part);
}

static void *open_block(void *context, size_t first, size_t count) {
    const trainer *self = context;
    gk_logreg_problem block = self->problem;
    block.rows = gk_rows_slice(&self->problem.rows, first, count);
    block.labels += first;
    block.weights = block.weights ? block.weights + first : NULL;
    return open_on(self, block);
}

static void close_trainer(void *state) {
    trainer *self = state;
    gk_row_blocks_close(&self->blocks);
    if (self->vectors.storage) {
        self->vectors.ops->close(&self->vectors);
    }
    free(self);
}

static gk_fit evaluate(void *state, gk_precision precision, const double *parameters,
                       double *gradient) {
    trainer *self = state;
    const gk_vectors *vectors = &self->vectors;
    size_t length = gk_vector_length(vectors);
    vectors->ops->put(vectors, vector(self, PARAMETERS), parameters, length);
    gk_fit fit = {0};
    for (gk_row_block block = {0}; gk_next_block(&self->blocks, &block);) {
        double *own = vector(self, block.first == 0 ? GRADIENT : BLOCK_GRADIENT);
        gk_fit_add(&fit, self->back_end->evaluate(block.state, precision, vector(self, PARAMETERS),
                                                  gradient ? own : NULL));
        if (gradient && block.first > 0) {
            const gk_term terms[] = {{1, vector(self, GRADIENT), NULL}, {1, own, NULL}};
            vectors->ops->combine(vectors, vector(self, GRADIENT), terms, 2);
        }
    }
    if (gradient) { // a rank with no rows contributes the zeros that it began with
        vectors->ops->get(vectors, gradient, vector(self, GRADIENT), length);
        gk_reduce_across(self->problem.rows.spread, gradient, length, GK_ADD_NUMBERS);
    }
    double sums[] = {fit.loss, fit.errors};
    gk_reduce_across(self->problem.rows.spread, sums, 2, GK_ADD_NUMBERS);
    return (gk_fit){sums[0], sums[1]};
}

// Consecutive rows may all be of one class, so a stream's blocks are drawn from the whole table.
static void descend_in_blocks(const trainer *self, gk_epoch epoch) {
    size_t rows = self->problem.rows.count;
    size_t step = self->blocks.block_rows;
    size_t *chosen = gk_alloc_big(step, sizeof *chosen);
    gk_shuffle order = epoch.order;
    if (self->problem.gpu) {
        gk_gpu_cancel_prefetches(self->problem.gpu);
    }
    for (size_t first = 0; first < rows; first += step) {
        size_t count = gk_least(step, rows - first);
        for (size_t at = 0; at < count; at++) {
            chosen[at] = gk_shuffled(&order, first + at);
        }
        gk_row_copies drawn = gk_row_copies_gather(&self->problem, chosen, count);
        void *state = gk_require_block(open_on(self, gk_problem_on(&self->problem, &drawn)));
        epoch.order = gk_shuffle_of(order.key, count);
        self->back_end->epoch(state, &epoch, vector(self, PARAMETERS));
        self->back_end->close(state);
        gk_row_copies_free(&drawn);
    }
    gk_free_big(chosen);
}

// The ranks' parameters are averaged, each weighted by its share of the rows.
static void run_epoch(void *state, const gk_epoch *epoch, double *parameters) {
    const trainer *self = state;
    const gk_vectors *vectors = &self->vectors;
    const gk_rows *rows = &self->problem.rows;
    size_t length = gk_vector_length(vectors);
    double *units = vector(self, VECTORS);
    vectors->ops->put(vectors, vector(self, PARAMETERS), parameters, length);
    vectors->ops->put(vectors, units, epoch->units, vectors->pitch);
    vectors->ops->put(vectors, units + vectors->pitch, epoch->keeps, vectors->pitch);
    gk_epoch own = {gk_shuffle_of(epoch->order.key + gk_rank(), gk_most(rows->count, 1)),
                    epoch->rate, units, units + vectors->pitch};
    if (gk_streamed_rows(&self->blocks) > 0) {
        descend_in_blocks(self, own);
    } else if (self->blocks.resident) {
        self->back_end->epoch(self->blocks.resident, &own, vector(self, PARAMETERS));
    }
    vectors->ops->get(vectors, parameters, vector(self, PARAMETERS), length);
    for (size_t at = 0; at < length; at++) {
        parameters[at] *= (double)rows->count / (double)gk_total_rows(rows);
    }
    gk_reduce_across(rows->spread, parameters, length, GK_ADD_NUMBERS);
}

static bool open_on_device(trainer *self, size_t *needed) {
    bool has_vectors = self->vectors.ops->open(&self->vectors);
    if (!has_vectors) { // the rows that the reader offered may have filled the card
        gk_gpu_withdraw(self->problem.gpu);
        has_vectors = self->vectors.ops->open(&self->vectors);
    }
    if (has_vectors && gk_row_blocks_open(&self->blocks)) {
        return true;
    }
    gk_gpu_limit_memory(self->problem.gpu, SIZE_MAX);
    if (has_vectors || self->vectors.ops->open(&self->vectors)) {
        *needed = gk_row_blocks_least_memory(&self->blocks);
    } else {
        self->vectors.storage = NULL;
        *needed = 0;
    }
    return false;
}

bool gk_logreg_stand_in_open(gk_logreg_stand_in *opened, const gk_logreg_problem *problem,
                             const gk_logreg_kernel *back_end, gk_block_limits limits,
                             size_t *needed) {
    size_t scores = gk_score_count(problem->classes);
    size_t pitch = gk_logreg_pitch(problem);
    trainer *self = gk_alloc(1, sizeof *self);
    *self = (trainer){*problem,
                      back_end,
                      {problem->rows, limits, open_block, back_end->close, .context = self},
                      {back_end->vectors, problem->gpu, scores, pitch,
                       .storage_size = (VECTORS * scores + 2) * pitch}};
    if (gk_any_across(problem->rows.spread, !open_on_device(self, needed))) {
        close_trainer(self);
        return false;
    }
    // The ranks' cards may differ, but their solvers must take the same steps.
    double roughest = back_end->roughest;
    gk_reduce_across(problem->rows.spread, &roughest, 1, GK_MOST_NUMBER);
    *opened = (gk_logreg_stand_in){
        {NULL, &gk_cpu_vector_ops, (gk_precision)roughest, NULL, close_trainer, evaluate,
         run_epoch},
        self,
        gk_count_across(problem->rows.spread, gk_streamed_rows(&self->blocks))};
    return true;
}
