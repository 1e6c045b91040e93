#include "kernels/cpu/logreg/scores.h"

#include "common/memory.h"
#include "kernels/cpu/simd/product.h"
#include "rows/row_access.h"
#include "rows/simd.h"
#include "runtime/parallel.h"

#include <math.h>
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

    // The columns in which a zero counts, as they are shifted or centred, and then GK_NO_COLUMN.
    uint32_t *moved_columns;
} cpu_scorer;

typedef struct {
    const cpu_scorer *scorer;
    gk_rows rows;
    double *scores;
} score_job;

static inline double centred(const gk_score_problem *problem, size_t column, double stored) {
    double value =
        problem->shift ? (stored - problem->shift[column]) / problem->scale[column] : stored;
    return value - problem->centre[column];
}

static uint32_t *find_moved_columns(const gk_score_problem *problem) {
    uint32_t *columns = gk_alloc(problem->width + 1, sizeof *columns);
    size_t count = 0;
    for (size_t column = 0; column < problem->width; column++) {
        columns[count] = (uint32_t)column;
        count += centred(problem, column, 0) != 0;
    }
    columns[count] = GK_NO_COLUMN;
    return columns;
}

static void *open_for(const gk_score_problem *problem, gk_isa isa) {
    size_t height = problem->width + 1;
    cpu_scorer *scorer = gk_alloc(1, sizeof *scorer);
    *scorer = (cpu_scorer){
        .problem = *problem,
        .isa = isa,
        .pitch = gk_pitch_for(problem->score_count),
        .tile_rows = gk_clamp(TILE_VALUES / problem->width, LEAST_TILE_ROWS, MOST_TILE_ROWS),
        .moved_columns = find_moved_columns(problem),
    };
    scorer->weights = gk_alloc_aligned(height, scorer->pitch * sizeof(double));
    memset(scorer->weights, 0, height * scorer->pitch * sizeof(double));
    gk_transpose(problem->weights, problem->score_count, height, height, scorer->weights,
                 scorer->pitch);
    return scorer;
}

static void close_state(void *state) {
    cpu_scorer *scorer = state;
    free(scorer->moved_columns);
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

typedef struct {
    const cpu_scorer *scorer;
    const gk_sparse_rows *rows;
    double *scores;
} sparse_job;

// A term that is zero changes no sum, so taking the others in order gives the definition's bits.
GK_ALSO_FOR("fma")
static void score_sparse_range(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const sparse_job *job = context;
    const cpu_scorer *scorer = job->scorer;
    const gk_sparse_rows rows = *job->rows;
    size_t pitch = scorer->pitch;
    for (size_t row = begin; row < end; row++) {
        double *restrict sums = job->scores + row * pitch;
        memcpy(sums, scorer->weights + rows.width * pitch, pitch * sizeof *sums);
        const uint32_t *moved = scorer->moved_columns;
        for (size_t at = rows.starts[row]; at < rows.starts[row + 1] || *moved != GK_NO_COLUMN;) {
            bool is_stored = at < rows.starts[row + 1] && rows.columns[at] <= *moved;
            size_t column = is_stored ? rows.columns[at] : *moved;
            double value = centred(&scorer->problem, column, is_stored ? rows.values[at++] : 0);
            const double *restrict weights = scorer->weights + column * pitch;
            moved += *moved == column;
            for (size_t first = 0; first < pitch; first += GK_PITCH_STEP) {
                for (size_t score = first; score < first + GK_PITCH_STEP; score++) {
                    sums[score] = fma(value, weights[score], sums[score]);
                }
            }
        }
    }
}

static void run_sparse(void *state, const gk_sparse_rows *stored, double *scores) {
    enum { ROW_GRAIN = 256 };
    sparse_job job = {state, stored, NULL};
    job.scores = scores;
    gk_parallel_ranges(stored->count, ROW_GRAIN, score_sparse_range, &job);
}

#define OPEN(isa)                                                                                  \
    static void *open_##isa(const gk_score_problem *problem) {                                     \
        return open_for(problem, isa);                                                             \
    }
GK_EACH_ISA(OPEN)

#define KERNEL(isa) {open_##isa, close_state, run, run_sparse},

const gk_score_kernel gk_score_cpu_kernels[GK_ISA_COUNT] = {GK_EACH_ISA(KERNEL)};
