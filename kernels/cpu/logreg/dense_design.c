// The rows are cut into stripes, whose number depends on the problem's shape alone. In a transposed
// product each stripe sums its own rows in order, and then the stripes are summed in order.
#include "common/memory.h"
#include "kernels/cpu/logreg/design.h"
#include "kernels/cpu/logreg/logreg_block.h"
#include "kernels/cpu/simd/product.h"
#include "runtime/parallel.h"
#include "runtime/region.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_STRIPES = 64, LEAST_STRIPE_VALUES = 1 << 17, STRIPE_SUMS_IN_ALL = 1 << 24 };

typedef struct {
    gk_logreg_problem problem;
    const double *units;
    size_t scores;
    size_t lanes;
    size_t pitch;
    size_t block_rows;
    size_t stripes;
    double *stripe_sums; // [stripe][score][pitch]
} design;

typedef struct {
    const design *matrix;
    gk_entry_map map;
    const double *from;
    double *to;
} product;

static void *open_design(const gk_logreg_problem *problem, const double *units) {
    design *matrix = gk_alloc(1, sizeof *matrix);
    size_t scores = gk_score_count(problem->classes);
    size_t pitch = gk_logreg_pitch(problem);
    size_t rows = problem->rows.count;
    size_t stripes = gk_least(gk_least(rows / 256, rows * pitch / LEAST_STRIPE_VALUES),
                              STRIPE_SUMS_IN_ALL / (scores * pitch));
    *matrix = (design){*problem,
                       units,
                       scores,
                       gk_lanes_for(scores),
                       pitch,
                       .block_rows = gk_clamp(gk_most(4096 / pitch, scores / 2), 32, 256) / 8 * 8,
                       .stripes = gk_clamp(stripes, 1, MOST_STRIPES)};
    matrix->stripe_sums = gk_alloc_big(matrix->stripes, scores * pitch * sizeof(double));
    return matrix;
}

static void close_design(void *state) {
    design *matrix = state;
    gk_free_big(matrix->stripe_sums);
    free(matrix);
}

// Gives the block the stripe's next rows, or its first if the block is empty. False after the last.
static bool next_block(const design *matrix, size_t stripe, gk_logreg_block *block) {
    size_t rows = matrix->problem.rows.count;
    size_t first =
        block->count > 0 ? block->rows[0] + block->count : rows * stripe / matrix->stripes;
    block->count = gk_least(rows * (stripe + 1) / matrix->stripes - first, matrix->block_rows);
    for (size_t at = 0; at < block->count; at++) {
        block->rows[at] = first + at;
    }
    return block->count > 0;
}

static void multiply_stripe(void *context, size_t stripe, size_t worker) {
    (void)worker;
    const product *job = context;
    const design *matrix = job->matrix;
    gk_logreg_block block =
        gk_logreg_block_open(&matrix->problem, gk_isa_best(), matrix->block_rows);
    while (next_block(matrix, stripe, &block)) {
        gk_logreg_block_score(&block, job->from);
        double *to = job->to + block.rows[0] * matrix->lanes;
        for (size_t at = 0; at < block.count; at++) {
            for (size_t lane = 0; lane < matrix->lanes; lane++) {
                *to++ = block.scores[at * block.score_pitch + lane];
            }
        }
    }
    gk_logreg_block_close(&block);
}

static void multiply(void *state, const double *by_column, double *by_row) {
    const design *matrix = state;
    size_t score_pitch = gk_pitch_for(matrix->scores);
    double *padded = gk_alloc_aligned(matrix->pitch, score_pitch * sizeof *padded);
    memset(padded, 0, matrix->pitch * score_pitch * sizeof *padded);
    for (size_t column = 0; column <= matrix->problem.rows.width; column++) {
        memcpy(padded + column * score_pitch, by_column + column * matrix->lanes,
               matrix->lanes * sizeof *padded);
    }
    product job = {matrix, GK_VALUES, padded, NULL};
    job.to = by_row;
    gk_parallel_for(matrix->stripes, multiply_stripe, &job);
    free(padded);
}

static void map_block(const product *job, const gk_logreg_block *block) {
    for (size_t at = 0; job->map != GK_VALUES && at < block->count; at++) {
        double *values = block->values + at * block->pitch;
        for (size_t column = 0; column < block->problem->rows.width; column++) {
            values[column] = gk_map_entry(job->map, values[column], job->matrix->units[column]);
        }
    }
}

static void sum_stripe(void *context, size_t stripe, size_t worker) {
    (void)worker;
    const product *job = context;
    const design *matrix = job->matrix;
    double *sums = matrix->stripe_sums + stripe * matrix->scores * matrix->pitch;
    memset(sums, 0, matrix->scores * matrix->pitch * sizeof *sums);
    gk_logreg_block block =
        gk_logreg_block_open(&matrix->problem, gk_isa_best(), matrix->block_rows);
    while (next_block(matrix, stripe, &block)) {
        gk_logreg_block_load(&block);
        map_block(job, &block);
        gk_add_product(block.isa, &(gk_product){.rows = matrix->scores,
                                                .columns = matrix->problem.rows.width + 1,
                                                .depth = block.count,
                                                .left = job->from + block.rows[0] * matrix->lanes,
                                                .left_row_step = 1,
                                                .left_depth_step = matrix->lanes,
                                                .right = block.values,
                                                .right_pitch = block.pitch,
                                                .sums = sums,
                                                .sums_pitch = block.pitch});
    }
    gk_logreg_block_close(&block);
}

static void add_stripes(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const product *job = context;
    const design *matrix = job->matrix;
    memset(job->to + begin * matrix->lanes, 0, (end - begin) * matrix->lanes * sizeof(double));
    const double *sums = matrix->stripe_sums;
    for (size_t stripe = 0; stripe < matrix->stripes; stripe++) {
        for (size_t score = 0; score < matrix->scores; score++, sums += matrix->pitch) {
            for (size_t column = begin; column < end; column++) {
                job->to[column * matrix->lanes + score] += sums[column];
            }
        }
    }
}

static void multiply_transposed(void *state, gk_entry_map map, const double *by_row,
                                double *by_column) {
    const design *matrix = state;
    product job = {matrix, map, by_row, NULL};
    job.to = by_column;
    gk_parallel_for(matrix->stripes, sum_stripe, &job);
    gk_parallel_ranges(matrix->problem.rows.width + 1,
                       65536 / (matrix->stripes * matrix->scores) + 8, add_stripes, &job);
}

const gk_design_kernel gk_dense_design_kernel = {open_design, close_design, multiply,
                                                 multiply_transposed, .epoch = NULL};
