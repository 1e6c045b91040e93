#include "kernels/cpu/logreg/logreg_block.h"

#include "common/memory.h"
#include "kernels/cpu/logreg/residuals.h"
#include "kernels/cpu/simd/product.h"
#include "rows/prefetch.h"
#include "rows/row_access.h"
#include "rows/simd.h"
#include "runtime/paging.h"
#include "runtime/parallel.h"

#include <stdlib.h>
#include <string.h>

static size_t score_pitch_of(const gk_logreg_problem *problem) {
    return gk_pitch_for(gk_score_count(problem->classes));
}

gk_logreg_block gk_logreg_block_open(const gk_logreg_problem *problem, gk_isa isa,
                                     size_t capacity) {
    gk_logreg_block block = {.problem = problem,
                             .isa = isa,
                             .pitch = gk_logreg_pitch(problem),
                             .score_pitch = score_pitch_of(problem)};
    block.rows = gk_alloc(capacity, sizeof *block.rows);
    block.values = gk_alloc_aligned(capacity, block.pitch * sizeof(double));
    block.scores = gk_alloc_aligned(capacity, block.score_pitch * sizeof(double));
    return block;
}

void gk_logreg_block_close(gk_logreg_block *block) {
    free(block->rows);
    free(block->values);
    free(block->scores);
}

double *gk_parameters_by_column(const gk_logreg_problem *problem, const double *parameters) {
    size_t pitch = gk_logreg_pitch(problem);
    size_t score_pitch = score_pitch_of(problem);
    double *by_column = gk_alloc_aligned(pitch, score_pitch * sizeof(double));
    memset(by_column, 0, pitch * score_pitch * sizeof(double));
    gk_transpose(parameters, gk_score_count(problem->classes), problem->rows.width + 1, pitch,
                 by_column, score_pitch);
    return by_column;
}

GK_ALSO_FOR("avx2")
static void load_row(const gk_logreg_problem *problem, size_t row, double *centred, size_t pitch) {
    const void *stored = gk_rows_stored(&problem->rows, row);
    gk_will_touch(stored);
    const double *centre = problem->centre;
    size_t width = problem->rows.width;
    size_t column = 0;
    // The two usual types are read and centred in one step.
    bool is_single = problem->rows.type == GK_FLOAT32;
    const double *doubles = problem->rows.type == GK_FLOAT64 ? stored : centred;
    if (!is_single && doubles == centred) {
        gk_widen_values(problem->rows.type, stored, width, centred);
    }
    for (; column + 4 <= width; column += 4) {
        gk_f64x4 four = is_single ? GK_WIDEN_FOUR((const float *)stored + column)
                                  : *(const gk_f64x4 *)(doubles + column);
        *(gk_f64x4 *)(centred + column) = four - *(const gk_f64x4 *)(centre + column);
    }
    for (; column < width; column++) {
        centred[column] = gk_value_at(problem->rows.type, stored, column) - centre[column];
    }
    for (; column < pitch; column++) {
        centred[column] = column == width;
    }
}

void gk_logreg_block_load(gk_logreg_block *block) {
    enum { ROWS_AHEAD = 6 };
    for (size_t at = 0; at < block->count; at++) {
        if (at + ROWS_AHEAD < block->count) {
            gk_prefetch_row(&block->problem->rows, block->rows[at + ROWS_AHEAD]);
        }
        load_row(block->problem, block->rows[at], block->values + at * block->pitch, block->pitch);
    }
}

void gk_logreg_block_score(gk_logreg_block *block, const double *by_column) {
    const gk_logreg_problem *problem = block->problem;
    gk_logreg_block_load(block);
    memset(block->scores, 0, block->count * block->score_pitch * sizeof(double));
    gk_add_product(block->isa, &(gk_product){.rows = block->count,
                                             .columns = gk_score_count(problem->classes),
                                             .depth = problem->rows.width + 1,
                                             .left = block->values,
                                             .left_row_step = block->pitch,
                                             .left_depth_step = 1,
                                             .right = by_column,
                                             .right_pitch = block->score_pitch,
                                             .sums = block->scores,
                                             .sums_pitch = block->score_pitch});
}

enum { BAND = 24 }; // rows of a triangle that are taken as one rectangle

typedef struct {
    const gk_logreg_block *block;
    double *square;
} moments;

static void add_bands(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const moments *job = context;
    size_t side = job->block->pitch;
    for (size_t row = begin; row < end; row += BAND) {
        const double *values = job->block->values + row;
        gk_add_product(job->block->isa, &(gk_product){gk_least(BAND, end - row), side - row,
                                                      job->block->count, values, 1, side, values,
                                                      side, job->square + row * side + row, side});
    }
}

void gk_logreg_block_add_moments(gk_logreg_block *block, const double *units, const double *weights,
                                 double *square) {
    enum { WORK_WORTH_A_THREAD = 1 << 24 };
    size_t side = block->pitch;
    gk_logreg_block_load(block);
    for (size_t at = 0; at < block->count; at++) {
        double root = sqrt(weights[at]);
        gk_f64x4 *values = (gk_f64x4 *)(block->values + at * side);
        for (size_t four = 0; four < side / 4; four++) {
            values[four] *= ((const gk_f64x4 *)units)[four] * root;
        }
    }
    moments job = {block, NULL};
    job.square = square;
    gk_parallel_ranges(side, side * side * block->count < WORK_WORTH_A_THREAD ? side : BAND,
                       add_bands, &job);
}

gk_fit gk_logreg_block_residuals(gk_logreg_block *block) {
    const gk_logreg_problem *problem = block->problem;
    enum { RUN = 64 };
    gk_fit total = {0};
    for (size_t first = 0; first < block->count; first += RUN) {
        size_t count = gk_least(block->count - first, RUN);
        uint32_t labels[RUN];
        double weights[RUN];
        for (size_t at = 0; at < count; at++) {
            labels[at] = problem->labels[block->rows[first + at]];
            weights[at] = gk_logreg_weight(problem, block->rows[first + at]);
        }
        gk_fit_add(&total,
                   gk_cpu_residuals(block->scores + first * block->score_pitch, block->score_pitch,
                                    count, problem->classes, labels, weights));
    }
    return total;
}
