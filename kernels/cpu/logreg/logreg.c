// Blocks of rows are dealt to stripes, whose number depends on the problem's shape alone. Each
// stripe sums its own blocks in order, and then the stripes are summed in order.
#include "kernels/cpu/logreg/logreg.h"

#include "common/memory.h"
#include "kernels/cpu/logreg/float_pass.h"
#include "kernels/cpu/simd/product.h"
#include "runtime/budget.h"
#include "runtime/parallel.h"
#include "runtime/region.h"

#include <stdlib.h>
#include <string.h>

enum {
    PARTS_OF_BUDGET = 8,
    LEAST_FLOAT_COLUMNS = 16, // with fewer, the products are not what takes the time
    MOST_STRIPES = 128,
    LEAST_STRIPE_ROWS = 512,
    STRIPE_VALUES_IN_ALL = 1 << 25
};

typedef struct {
    gk_logreg_problem problem;
    gk_isa isa;
    size_t length; // of a vector
    size_t block_rows;
    size_t stripes;
    size_t segment_rows;
    double *stripe_gradients;
    gk_fit stripe_fits[MOST_STRIPES];

    gk_float_pass floats;

    double *by_column; // NULL in a pass in float32
    double *gradient;
    size_t first; // the current segment of rows
    size_t end;
} trainer;

static void *open_trainer(const gk_logreg_problem *problem, gk_isa isa) {
    trainer *state = gk_alloc_zeroed(1, sizeof *state);
    size_t pitch = gk_logreg_pitch(problem);
    state->problem = *problem;
    state->isa = isa;
    state->floats = gk_float_pass_open(&state->problem);
    state->length = gk_size_product(gk_score_count(problem->classes), pitch);
    // With few classes a block should stay in the cache. With many it should be large enough to
    // repay reading all their parameters.
    state->block_rows = gk_clamp(gk_most(4096 / pitch, problem->classes / 2), 32, 256) / 8 * 8;
    state->stripes = gk_clamp(problem->rows.count / LEAST_STRIPE_ROWS, 1,
                              gk_least(MOST_STRIPES, STRIPE_VALUES_IN_ALL / state->length));
    state->stripe_gradients = gk_alloc_big(state->stripes, state->length * sizeof(double));
    // Every stripe has blocks from all parts of the table. If the rows are paged, all the stripes
    // finish one segment of them before any begins the next.
    size_t round = state->stripes * state->block_rows;
    size_t row_bytes = problem->rows.width * gk_value_size(problem->rows.type);
    // Sums in float32 end with a segment, so it must hold whole runs of them.
    round *= gk_ceil_div(GK_FLOAT_SUM_ROWS, state->block_rows);
    state->segment_rows =
        gk_ceil_div(gk_budget_share(gk_rows_bytes(&problem->rows), PARTS_OF_BUDGET) + 1,
                    round * row_bytes) *
        round;
    return state;
}

static void close_trainer(void *opened) {
    trainer *state = opened;
    gk_float_pass_close(&state->floats);
    gk_free_big(state->stripe_gradients);
    free(state);
}

static void add_gradient(const gk_logreg_block *block, double *gradient) {
    gk_add_product(block->isa, &(gk_product){.rows = gk_score_count(block->problem->classes),
                                             .columns = block->problem->rows.width + 1,
                                             .depth = block->count,
                                             .left = block->scores,
                                             .left_row_step = 1,
                                             .left_depth_step = block->score_pitch,
                                             .right = block->values,
                                             .right_pitch = block->pitch,
                                             .sums = gradient,
                                             .sums_pitch = block->pitch});
}

static gk_fit add_exactly(gk_logreg_block *block, const double *by_column, double *gradient) {
    gk_logreg_block_score(block, by_column);
    gk_fit fit = gk_logreg_block_residuals(block);
    if (gradient) {
        add_gradient(block, gradient);
    }
    return fit;
}

static void run_stripe(void *context, size_t stripe, size_t worker) {
    (void)worker;
    trainer *state = context;
    size_t rows = state->end;
    double *gradient = state->gradient ? state->stripe_gradients + stripe * state->length : NULL;
    if (gradient && state->first == 0) {
        memset(gradient, 0, state->length * sizeof *gradient);
    }
    gk_logreg_block block = gk_logreg_block_open(&state->problem, state->isa, state->block_rows);
    gk_float_room room = state->by_column ? (gk_float_room){0}
                                          : gk_float_room_open(&state->floats, state->block_rows);
    gk_fit fit = state->first == 0 ? (gk_fit){0} : state->stripe_fits[stripe];
    for (size_t first = state->first + stripe * state->block_rows; first < rows;
         first += state->stripes * state->block_rows) {
        block.count = gk_least(rows - first, state->block_rows);
        for (size_t at = 0; at < block.count; at++) {
            block.rows[at] = first + at;
        }
        gk_fit_add(&fit, room.pass ? gk_float_pass_add(&room, &block, gradient)
                                   : add_exactly(&block, state->by_column, gradient));
    }
    if (room.pass) {
        gk_float_room_close(&room, gradient);
    }
    state->stripe_fits[stripe] = fit;
    gk_logreg_block_close(&block);
}

static void sum_stripes(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const trainer *state = context;
    memcpy(state->gradient + begin, state->stripe_gradients + begin,
           (end - begin) * sizeof(double));
    for (size_t stripe = 1; stripe < state->stripes; stripe++) {
        const double *part = state->stripe_gradients + stripe * state->length;
        for (size_t at = begin; at < end; at++) {
            state->gradient[at] += part[at];
        }
    }
}

static gk_fit evaluate(void *opened, gk_precision precision, const double *parameters,
                       double *gradient) {
    trainer *state = opened;
    state->by_column = NULL;
    if (precision == GK_EXACT || state->problem.rows.width < LEAST_FLOAT_COLUMNS) {
        state->by_column = gk_parameters_by_column(&state->problem, parameters);
    } else {
        gk_float_pass_begin(&state->floats, parameters);
    }
    state->gradient = gradient;
    for (state->first = 0; state->first < state->problem.rows.count; state->first = state->end) {
        state->end = gk_least(state->first + state->segment_rows, state->problem.rows.count);
        gk_parallel_for(state->stripes, run_stripe, state);
    }
    free(state->by_column);
    if (gradient) {
        gk_parallel_ranges(state->length, 65536 / state->stripes, sum_stripes, state);
    }
    gk_fit fit = {0};
    for (size_t stripe = 0; stripe < state->stripes; stripe++) {
        gk_fit_add(&fit, state->stripe_fits[stripe]);
    }
    return fit;
}

static void run_epoch(void *opened, const gk_epoch *epoch, double *parameters) {
    const trainer *state = opened;
    gk_cpu_epoch(&state->problem, state->isa, epoch, parameters);
}

#define OPEN(isa)                                                                                  \
    static void *open_##isa(const gk_logreg_problem *problem) {                                    \
        return open_trainer(problem, isa);                                                         \
    }
GK_EACH_ISA(OPEN)

#define KERNEL(isa)                                                                                \
    {NULL, &gk_cpu_vector_ops, GK_FINE, open_##isa, close_trainer, evaluate, run_epoch},

const gk_logreg_kernel gk_logreg_cpu_kernels[GK_ISA_COUNT] = {GK_EACH_ISA(KERNEL)};
