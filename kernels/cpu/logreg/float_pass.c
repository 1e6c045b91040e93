#include "kernels/cpu/logreg/float_pass.h"

#include "common/memory.h"
#include "kernels/cpu/simd/ops.h"
#include "rows/prefetch.h"
#include "rows/row_access.h"
#include "rows/simd.h"
#include "runtime/budget.h"
#include "runtime/region.h"

#include <stdlib.h>
#include <string.h>

enum {
    PASSES_BEFORE_SMALL_COPY = 10,
    PASSES_BEFORE_LARGE_COPY = 100,
    SMALL_COPY_BYTES = 64 << 20,
};

static size_t float_pitch_for(size_t count) {
    return gk_ceil_div(count, GK_FLOAT_PITCH_STEP) * GK_FLOAT_PITCH_STEP;
}

static void *zeroed_floats(size_t count) {
    return memset(gk_alloc_aligned(count, sizeof(float)), 0, count * sizeof(float));
}

gk_float_pass gk_float_pass_open(const gk_logreg_problem *problem) {
    size_t width = problem->rows.width;
    gk_float_pass pass = {problem, float_pitch_for(width + 1),
                          float_pitch_for(gk_score_count(problem->classes)),
                          .inverse_reach = gk_alloc(width, sizeof(double))};
    for (size_t column = 0; column < width; column++) {
        pass.inverse_reach[column] =
            problem->reach[column] > 0x1p-1000 ? 1 / problem->reach[column] : 0;
    }
    return pass;
}

void gk_float_pass_close(gk_float_pass *pass) {
    free(pass->inverse_reach);
    free(pass->by_column);
    gk_free_big(pass->copy);
}

// Only a long run repays a large copy, such as one along a path of penalties. Rows of a narrower
// type than float64 are as quick to convert as a large copy is to fetch.
static bool is_worth_copying(const gk_float_pass *pass) {
    const gk_rows *rows = &pass->problem->rows;
    size_t bytes = rows->count * pass->pitch * sizeof(float);
    bool is_due = bytes <= SMALL_COPY_BYTES
                      ? pass->passes == PASSES_BEFORE_SMALL_COPY
                      : pass->passes == PASSES_BEFORE_LARGE_COPY && rows->type == GK_FLOAT64;
    return is_due && !gk_memory_budget_is_given() && gk_region_would_fit(2 * bytes);
}

static double reach_of(const gk_logreg_problem *problem, size_t column) {
    return column < problem->rows.width ? problem->reach[column] : 1;
}

void gk_float_pass_begin(gk_float_pass *pass, const double *parameters) {
    const gk_logreg_problem *problem = pass->problem;
    size_t pitch = gk_logreg_pitch(problem);
    if (!pass->by_column) {
        pass->by_column = zeroed_floats(pass->pitch * pass->score_pitch);
    }
    for (size_t column = 0; column <= problem->rows.width; column++) {
        for (size_t score = 0; score < gk_score_count(problem->classes); score++) {
            pass->by_column[column * pass->score_pitch + score] =
                (float)(parameters[score * pitch + column] * reach_of(problem, column));
        }
    }
    pass->is_copy_ready = pass->copy != NULL;
    if (is_worth_copying(pass)) {
        pass->copy = gk_alloc_big(problem->rows.count, pass->pitch * sizeof(float));
    }
    pass->passes++;
}

gk_float_room gk_float_room_open(const gk_float_pass *pass, size_t block_rows) {
    return (gk_float_room){
        pass, pass->copy ? NULL : gk_alloc_aligned(block_rows, pass->pitch * sizeof(float)),
        zeroed_floats(block_rows * pass->score_pitch),
        zeroed_floats(gk_score_count(pass->problem->classes) * pass->pitch), 0};
}

// `scratch` has room for the row in float64.
GK_ALSO_FOR("avx2")
static void divide_row(const gk_float_pass *pass, size_t row, double *scratch, float *divided) {
    const gk_logreg_problem *problem = pass->problem;
    const void *stored = gk_rows_stored(&problem->rows, row);
    gk_will_touch(stored);
    size_t width = problem->rows.width;
    const double *centre = problem->centre;
    const double *inverse_reach = pass->inverse_reach;
    bool is_single = problem->rows.type == GK_FLOAT32;
    const double *doubles = problem->rows.type == GK_FLOAT64 ? stored : scratch;
    if (!is_single && doubles == scratch) {
        gk_widen_values(problem->rows.type, stored, width, scratch);
    }
    size_t column = 0;
    for (; column + 4 <= width; column += 4) {
        gk_f64x4 four = is_single ? GK_WIDEN_FOUR((const float *)stored + column)
                                  : *(const gk_f64x4 *)(doubles + column);
        four = (four - *(const gk_f64x4 *)(centre + column)) *
               *(const gk_f64x4 *)(inverse_reach + column);
        *(gk_f32x4 *)(divided + column) = __builtin_convertvector(four, gk_f32x4);
    }
    for (; column < width; column++) {
        divided[column] =
            (float)((gk_value_at(problem->rows.type, stored, column) - centre[column]) *
                    inverse_reach[column]);
    }
    for (; column < pass->pitch; column++) {
        divided[column] = column == width ? 1 : 0;
    }
}

static const float *divided_rows(const gk_float_room *room, const gk_logreg_block *block) {
    enum { ROWS_AHEAD = 6 };
    const gk_float_pass *pass = room->pass;
    float *values = pass->copy ? pass->copy + block->rows[0] * pass->pitch : room->values;
    for (size_t at = 0; !pass->is_copy_ready && at < block->count; at++) {
        if (at + ROWS_AHEAD < block->count) {
            gk_prefetch_row(&pass->problem->rows, block->rows[at + ROWS_AHEAD]);
        }
        divide_row(pass, block->rows[at], block->values, values + at * pass->pitch);
    }
    return values;
}

static void flush(gk_float_room *room, double *gradient) {
    const gk_logreg_problem *problem = room->pass->problem;
    size_t pitch = gk_logreg_pitch(problem);
    for (size_t score = 0; room->summed_rows > 0 && score < gk_score_count(problem->classes);
         score++) {
        float *sums = room->sums + score * room->pass->pitch;
        for (size_t column = 0; column <= problem->rows.width; column++) {
            gradient[score * pitch + column] += sums[column] * reach_of(problem, column);
            sums[column] = 0;
        }
    }
    room->summed_rows = 0;
}

gk_fit gk_float_pass_add(gk_float_room *room, gk_logreg_block *block, double *gradient) {
    const double least_residual = 1e-20; // subnormal numbers are very slow
    const gk_float_pass *pass = room->pass;
    const gk_cpu_ops *ops = gk_cpu_ops_for(block->isa);
    size_t scores = gk_score_count(pass->problem->classes);
    size_t columns = pass->problem->rows.width + 1;
    const float *values = divided_rows(room, block);
    memset(room->scores, 0, block->count * pass->score_pitch * sizeof(float));
    ops->add_float_product(&(gk_float_product){block->count, scores, columns, values, pass->pitch,
                                               1, pass->by_column, pass->score_pitch, room->scores,
                                               pass->score_pitch});
    for (size_t at = 0; at < block->count; at++) {
        for (size_t score = 0; score < scores; score++) {
            block->scores[at * block->score_pitch + score] =
                room->scores[at * pass->score_pitch + score];
        }
    }
    gk_fit fit = gk_logreg_block_residuals(block);
    if (!gradient) {
        return fit;
    }
    for (size_t at = 0; at < block->count; at++) {
        for (size_t score = 0; score < scores; score++) {
            double residual = block->scores[at * block->score_pitch + score];
            room->scores[at * pass->score_pitch + score] =
                (float)(fabs(residual) < least_residual ? 0 : residual);
        }
    }
    ops->add_float_product(&(gk_float_product){scores, columns, block->count, room->scores, 1,
                                               pass->score_pitch, values, pass->pitch, room->sums,
                                               pass->pitch});
    room->summed_rows += block->count;
    if (room->summed_rows >= GK_FLOAT_SUM_ROWS) {
        flush(room, gradient);
    }
    return fit;
}

void gk_float_room_close(gk_float_room *room, double *gradient) {
    flush(room, gradient);
    free(room->values);
    free(room->scores);
    free(room->sums);
}
