#include "algo/train/hessian/class_hessians.h"

#include "algo/train/hessian/cholesky.h"
#include "algo/train/hessian/importance.h"
#include "common/memory.h"
#include "kernels/cpu/logreg/logreg_block.h"
#include "kernels/cpu/simd/product.h"
#include "rows/simd.h"
#include "runtime/parallel.h"
#include "runtime/region.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    BLOCK_ROWS = 128,
    LEAST_ROWS_PER_COLUMN = 4,
    MOST_VALUES = 1 << 26, // of the factors, and of the importances
};

typedef struct {
    gk_importances importances;
    gk_class_hessians *hessians;
    atomic_bool has_failed;

    // The classes are estimated in rounds, one for each thread. These describe the current round.
    size_t first;
    double *matrices; // each followed by room for its factor
    double *usual_curvatures;
} estimate;

// Most rows matter to few classes, so the candidates must outnumber one class's sample.
static size_t candidates_for(const gk_train_problem *problem, size_t rows) {
    return gk_least(gk_least(2 * problem->scores * rows, MOST_VALUES / problem->scores),
                    gk_row_total(problem));
}

static double work_for(const gk_train_problem *problem, size_t rows) {
    const double work_per_entry = 300; // to clear, scale and store it
    double pitch = (double)problem->pitch;
    double scores = (double)problem->scores;
    return (double)candidates_for(problem, rows) * (scores + 16) * pitch +
           scores * pitch * pitch * ((double)rows / 2 + pitch / 3 + work_per_entry);
}

// The factors are applied on the host twice in each iteration, which has to cost little beside a
// pass over the rows.
size_t gk_affordable_class_rows(const gk_train_problem *problem, double work) {
    size_t count = gk_row_total(problem);
    size_t pitch = problem->pitch;
    size_t rows = LEAST_ROWS_PER_COLUMN * gk_most(pitch, 256);
    if (problem->data.gpu || problem->scores == 1 || count < 2 * rows ||
        problem->scores * pitch > MOST_VALUES / pitch || work_for(problem, rows) > work) {
        return 0;
    }
    while (rows < count / 2 && work_for(problem, rows + rows / 4) <= work) {
        rows += rows / 4;
    }
    return rows;
}

static void add_sample(const gk_train_problem *problem, const gk_importance_sample *sample,
                       double *matrix) {
    gk_logreg_block block = gk_logreg_block_open(&problem->data, gk_isa_best(), BLOCK_ROWS);
    for (size_t first = 0; first < sample->count; first += BLOCK_ROWS) {
        block.count = gk_least(sample->count - first, BLOCK_ROWS);
        memcpy(block.rows, sample->rows + first, block.count * sizeof *block.rows);
        gk_logreg_block_add_moments(&block, problem->units, sample->curvatures + first, matrix);
    }
    gk_logreg_block_close(&block);
}

static double *matrix_of(const estimate *job, size_t task) {
    size_t pitch = job->importances.problem->pitch;
    return job->matrices + task * 2 * pitch * pitch;
}

static void sum_class(void *context, size_t task, size_t worker) {
    (void)worker;
    estimate *job = context;
    gk_importance_sample sample =
        gk_draw_by_importance(&job->importances, job->first + task, job->hessians->rows);
    add_sample(job->importances.problem, &sample, matrix_of(job, task));
    job->usual_curvatures[task] = sample.usual_curvature;
    if (sample.total == 0) {
        job->has_failed = true;
    }
    gk_importance_sample_release(&sample);
}

// Scales a class's matrix to a unit diagonal. A column that the sample has missed gets the
// curvature of one row.
static void scale_class(const estimate *job, size_t task) {
    const gk_train_problem *problem = job->importances.problem;
    size_t pitch = problem->pitch;
    double *matrix = matrix_of(job, task);
    double *scales = job->hessians->scales + (job->first + task) * pitch;
    for (size_t at = 0; at < pitch; at++) {
        double curvature = fmax(matrix[at * pitch + at], job->usual_curvatures[task]);
        scales[at] = 1 / sqrt(curvature + gk_penalty_in_units(problem, at));
    }
    gk_scale_to_unit_diagonal(matrix, pitch, scales);
    for (size_t at = 0; at < pitch; at++) {
        scales[at] *= problem->units[at];
    }
}

static void factorise_class(void *context, size_t task, size_t worker) {
    const double largest_entry = 1e4; // of V; larger ones need more than float32 to cancel
    (void)worker;
    estimate *job = context;
    size_t pitch = job->importances.problem->pitch;
    double *matrix = matrix_of(job, task);
    double *factor = matrix + pitch * pitch;
    scale_class(job, task);
    gk_inverse_factor(NULL, matrix, pitch, factor);
    float *stored = job->hessians->factors + (job->first + task) * pitch * pitch;
    bool is_sound = true;
    for (size_t row = 0; row < pitch; row++) {
        for (size_t at = row * pitch; at <= row * pitch + row; at++) {
            stored[at] = (float)factor[at];
            is_sound &= fabs(factor[at]) < largest_entry;
        }
    }
    if (!is_sound) {
        job->has_failed = true;
    }
}

static void estimate_round(estimate *job, size_t count) {
    const gk_train_problem *problem = job->importances.problem;
    size_t entries = problem->pitch * problem->pitch;
    job->matrices = gk_alloc_big(2 * count, entries * sizeof(double));
    job->usual_curvatures = gk_alloc(count, sizeof(double));
    gk_parallel_for(count, sum_class, job);
    for (size_t task = 0; task < count; task++) {
        gk_add_triangles_across(problem->data.rows.spread, matrix_of(job, task), problem->pitch);
    }
    gk_parallel_for(count, factorise_class, job);
    free(job->usual_curvatures);
    gk_free_big(job->matrices);
}

static void free_factors(gk_class_hessians *hessians) {
    free(hessians->scales);
    gk_free_big(hessians->factors);
    hessians->scales = NULL;
    hessians->factors = NULL;
}

void gk_class_hessians_compute(gk_class_hessians *hessians, const gk_train_problem *problem) {
    size_t length = gk_parameter_count(problem);
    estimate job = {.importances =
                        gk_importances_at(problem, hessians->anchor,
                                          candidates_for(problem, hessians->rows), problem->scores),
                    .hessians = hessians};
    free_factors(hessians);
    hessians->scales = gk_alloc(length, sizeof(double));
    hessians->factors = gk_alloc_big(length, problem->pitch * sizeof(float));
    for (size_t step = gk_thread_count(); job.first < problem->scores; job.first += step) {
        estimate_round(&job, gk_least(step, problem->scores - job.first));
    }
    if (job.has_failed) {
        free_factors(hessians);
    }
    gk_importances_release(&job.importances);
}

typedef struct {
    const gk_class_hessians *hessians;
    size_t pitch;
    double *vector;
} application;

// Computes D V'V D x. Each row of V is read once, for its entry of V x and then for that entry's
// part in V'(V x).
GK_ALSO_FOR("avx2")
static void apply_classes(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const application *job = context;
    size_t pitch = job->pitch;
    gk_f64x4 *sums = gk_alloc_aligned(pitch, sizeof(double));
    for (size_t first = begin * pitch; first < end * pitch; first += pitch) {
        gk_f64x4 *values = (gk_f64x4 *)(job->vector + first);
        const gk_f64x4 *scales = (const gk_f64x4 *)(job->hessians->scales + first);
        for (size_t at = 0; at < pitch / 4; at++) {
            values[at] *= scales[at];
            sums[at] = (gk_f64x4){0};
        }
        for (size_t row = 0; row < pitch; row++) {
            const float *entries = job->hessians->factors + (first + row) * pitch;
            size_t fours = gk_pitch_for(row + 1) / 4;
            gk_f64x4 even = {0};
            gk_f64x4 odd = {0};
            for (size_t at = 0; at < fours; at += 2) {
                even += GK_WIDEN_FOUR(entries + 4 * at) * values[at];
                odd += GK_WIDEN_FOUR(entries + 4 * at + 4) * values[at + 1];
            }
            even += odd;
            double product = (even[0] + even[1]) + (even[2] + even[3]);
            for (size_t at = 0; at < fours; at++) {
                sums[at] += GK_WIDEN_FOUR(entries + 4 * at) * product;
            }
        }
        for (size_t at = 0; at < pitch / 4; at++) {
            values[at] = sums[at] * scales[at];
        }
    }
    free(sums);
}

void gk_class_hessians_apply(const gk_class_hessians *hessians, const gk_train_problem *problem,
                             double *vector) {
    enum { ENTRIES_PER_TASK = 1 << 17 };
    application job = {hessians, problem->pitch, NULL};
    job.vector = vector;
    gk_parallel_ranges(problem->scores, ENTRIES_PER_TASK / (job.pitch * job.pitch) + 1,
                       apply_classes, &job);
}

void gk_class_hessians_drop(gk_class_hessians *hessians) {
    free_factors(hessians);
    hessians->rows = 0;
}
