// An epoch of mini-batch descent, with a thread for each replica. A replica keeps its parameters by
// column, which is how scoring reads them.
#include "common/memory.h"
#include "kernels/cpu/logreg/logreg.h"
#include "kernels/cpu/logreg/logreg_block.h"
#include "kernels/cpu/simd/product.h"
#include "rows/simd.h"
#include "runtime/parallel.h"

#include <stdlib.h>
#include <string.h>

enum { BLOCK_ROWS = 128 };

typedef struct {
    const gk_logreg_problem *problem;
    gk_isa isa;
    const gk_epoch *epoch;
    const double *start;
    double **replicas;
} epoch_job;

static void add_gradient(const gk_logreg_block *block, double *by_column) {
    gk_add_product(block->isa, &(gk_product){.rows = block->problem->rows.width + 1,
                                             .columns = gk_score_count(block->problem->classes),
                                             .depth = block->count,
                                             .left = block->values,
                                             .left_row_step = 1,
                                             .left_depth_step = block->pitch,
                                             .right = block->scores,
                                             .right_pitch = block->score_pitch,
                                             .sums = by_column,
                                             .sums_pitch = block->score_pitch});
}

// This is gk_descend, a vector at a time. It also clears the gradient.
GK_ALSO_FOR("avx2")
static void descend(const gk_epoch *epoch, const gk_logreg_block *block, double *parameters,
                    double *gradient) {
    size_t fours = gk_ceil_div(gk_score_count(block->problem->classes), 4);
    for (size_t column = 0; column <= block->problem->rows.width; column++) {
        gk_f64x4 *values = (gk_f64x4 *)(parameters + column * block->score_pitch);
        gk_f64x4 *slopes = (gk_f64x4 *)(gradient + column * block->score_pitch);
        double unit = epoch->units[column];
        double keep = epoch->keeps[column];
        for (size_t at = 0; at < fours; at++) {
            values[at] = (values[at] - epoch->rate * unit * (unit * slopes[at])) * keep;
            slopes[at] = (gk_f64x4){0};
        }
    }
}

static void run_replica(void *context, size_t replica, size_t worker) {
    (void)worker;
    const epoch_job *job = context;
    const gk_logreg_problem *problem = job->problem;
    gk_logreg_block block = gk_logreg_block_open(problem, job->isa, BLOCK_ROWS);
    double *parameters = job->replicas[replica] = gk_parameters_by_column(problem, job->start);
    double *gradient = gk_alloc_zeroed(block.pitch, block.score_pitch * sizeof(double));
    size_t share_end = gk_share_start(problem, replica + 1);
    for (size_t place = gk_share_start(problem, replica); place < share_end;) {
        size_t batch_end = place + gk_least(problem->batch, share_end - place);
        while (place < batch_end) {
            block.count = gk_least(batch_end - place, BLOCK_ROWS);
            for (size_t at = 0; at < block.count; at++) {
                block.rows[at] = gk_shuffled(&job->epoch->order, place++);
            }
            gk_logreg_block_score(&block, parameters);
            gk_logreg_block_residuals(&block);
            add_gradient(&block, gradient);
        }
        descend(job->epoch, &block, parameters, gradient);
    }
    free(gradient);
    gk_logreg_block_close(&block);
}

void gk_cpu_epoch(const gk_logreg_problem *problem, gk_isa isa, const gk_epoch *epoch,
                  double *parameters) {
    epoch_job job = {problem, isa, epoch, parameters,
                     gk_alloc(problem->replicas, sizeof(double *))};
    gk_parallel_for(problem->replicas, run_replica, &job);

    size_t scores = gk_score_count(problem->classes);
    size_t pitch = gk_logreg_pitch(problem);
    size_t length = pitch * gk_pitch_for(scores);
    double *mean = job.replicas[0];
    for (size_t replica = 1; replica < problem->replicas; replica++) {
        for (size_t at = 0; at < length; at++) {
            mean[at] += job.replicas[replica][at];
        }
        free(job.replicas[replica]);
    }
    for (size_t at = 0; at < length; at++) {
        mean[at] /= (double)problem->replicas;
    }
    gk_transpose(mean, pitch, scores, gk_pitch_for(scores), parameters, pitch);
    free(mean);
    free(job.replicas);
}
