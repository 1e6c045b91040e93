#include "kernels/cpu/logreg/scores.h"

#include "common/memory.h"
#include "kernels/cpu/simd/product.h"
#include "rows/row_access.h"
#include "rows/simd.h"
#include "runtime/parallel.h"

#include <stdlib.h>
#include <string.h>

// A tile of rows is widened and centred while it is in the cache, and then multiplied.
enum { TILE_VALUES = 1 << 14, LEAST_TILE_ROWS = 48, MOST_TILE_ROWS = 480 };

typedef struct {
    gk_score_problem problem;
    gk_isa isa;
    size_t pitch;
    size_t tile_rows;
    double *weights; // [width + 1][pitch], of which the last row holds the intercepts
} cpu_scorer;

typedef struct {
    const cpu_scorer *scorer;
    gk_rows rows;
    double *scores;
} score_job;

static void *open_for(const gk_score_problem *problem, gk_isa isa) {
    size_t height = problem->width + 1;
    cpu_scorer *scorer = gk_alloc(1, sizeof *scorer);
    *scorer = (cpu_scorer){
        .problem = *problem,
        .isa = isa,
        .pitch = gk_pitch_for(problem->score_count),
        .tile_rows = gk_clamp(TILE_VALUES / problem->width, LEAST_TILE_ROWS, MOST_TILE_ROWS),
    };
    scorer->weights = gk_alloc_aligned(height, scorer->pitch * sizeof(double));
    memset(scorer->weights, 0, height * scorer->pitch * sizeof(double));
    gk_transpose(problem->weights, problem->score_count, height, height, scorer->weights,
                 scorer->pitch);
    return scorer;
}

static void close_state(void *state) {
    cpu_scorer *scorer = state;
    free(scorer->weights);
    free(scorer);
}

GK_ALSO_FOR("avx") static void subtract(double *values, const double *centre, size_t width) {
    size_t column = 0;
    for (; column + 4 <= width; column += 4) {
        *(gk_f64x4 *)(values + column) -= *(const gk_f64x4 *)(centre + column);
    }
    for (; column < width; column++) {
        values[column] -= centre[column];
    }
}

static void score_range(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const score_job *job = context;
    const cpu_scorer *scorer = job->scorer;
    size_t width = scorer->problem.width;
    size_t pitch = scorer->pitch;
    double *values = gk_alloc(gk_least(scorer->tile_rows, end - begin), width * sizeof *values);
    for (size_t first = begin; first < end; first += scorer->tile_rows) {
        size_t count = gk_least(scorer->tile_rows, end - first);
        double *sums = job->scores + first * pitch;
        gk_rows_load(&job->rows, first, count, values);
        for (size_t row = 0; row < count; row++) {
            subtract(values + row * width, scorer->problem.centre, width);
            memcpy(sums + row * pitch, scorer->weights + width * pitch, pitch * sizeof *sums);
        }
        gk_add_product(scorer->isa, &(gk_product){.rows = count,
                                                  .columns = scorer->problem.score_count,
                                                  .depth = width,
                                                  .left = values,
                                                  .left_row_step = width,
                                                  .left_depth_step = 1,
                                                  .right = scorer->weights,
                                                  .right_pitch = pitch,
                                                  .sums = sums,
                                                  .sums_pitch = pitch});
    }
    free(values);
}

static void run(void *state, const gk_rows *stored, double *scores) {
    const cpu_scorer *scorer = state;
    score_job job = {scorer, gk_rows_to_score(&scorer->problem, stored), NULL};
    job.scores = scores;
    gk_parallel_ranges(stored->count, scorer->tile_rows, score_range, &job);
}

#define OPEN(isa)                                                                                  \
    static void *open_##isa(const gk_score_problem *problem) {                                     \
        return open_for(problem, isa);                                                             \
    }
GK_EACH_ISA(OPEN)

#define KERNEL(isa) {open_##isa, close_state, run},

const gk_score_kernel gk_score_cpu_kernels[GK_ISA_COUNT] = {GK_EACH_ISA(KERNEL)};
