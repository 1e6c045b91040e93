// An epoch of mini-batch descent on sparse rows, with a thread for each replica. Each step shrinks
// every coefficient, but a column is shrunk only when a row next needs it, for all the steps that
// it has missed (lazy updates: Carpenter, 2008). A step then costs no more than its entries.
#include "common/memory.h"
#include "kernels/cpu/logreg/design.h"
#include "rows/sparse/sparse_rows.h"
#include "runtime/parallel.h"
#include "runtime/region.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const gk_logreg_problem *problem;
    const gk_epoch *epoch;
    size_t lanes;
    size_t length;
    const double *start;
    double *log_keeps;
    double *replicas;
} epoch_job;

typedef struct {
    const epoch_job *job;
    double *parameters;
    size_t steps;
    size_t *shrunk_until; // the step, for each column
} replica;

static double *up_to_date(const replica *self, size_t column) {
    size_t lanes = self->job->lanes;
    double *parameters = self->parameters + column * lanes;
    size_t missed = self->steps - self->shrunk_until[column];
    if (missed > 0) {
        double keep = missed == 1 ? self->job->epoch->keeps[column]
                                  : exp((double)missed * self->job->log_keeps[column]);
        for (size_t lane = 0; lane < lanes; lane++) {
            parameters[lane] *= keep;
        }
        self->shrunk_until[column] = self->steps;
    }
    return parameters;
}

static void find_residuals(const replica *self, size_t row, double *residuals) {
    const gk_logreg_problem *problem = self->job->problem;
    const gk_sparse_rows *rows = problem->sparse;
    size_t lanes = self->job->lanes;
    memcpy(residuals, up_to_date(self, rows->width), lanes * sizeof *residuals);
    gk_will_touch(rows->starts + row);
    gk_will_touch(rows->columns + rows->starts[row]);
    gk_will_touch(rows->values + rows->starts[row]);
    for (size_t at = rows->starts[row]; at < rows->starts[row + 1]; at++) {
        const double *parameters = up_to_date(self, rows->columns[at]);
        double value = rows->values[at] - problem->centre[rows->columns[at]];
        for (size_t lane = 0; lane < lanes; lane++) {
            residuals[lane] += value * parameters[lane];
        }
    }
    gk_residuals(residuals, problem->classes, problem->labels[row], gk_logreg_weight(problem, row));
}

// One entry's part of gk_descend, before the shrinking.
static void descend(const replica *self, size_t column, double value, const double *residuals) {
    const gk_epoch *epoch = self->job->epoch;
    double factor = epoch->rate * epoch->units[column] * (epoch->units[column] * value);
    double *parameters = self->parameters + column * self->job->lanes;
    for (size_t lane = 0; lane < self->job->lanes; lane++) {
        parameters[lane] -= factor * residuals[lane];
    }
}

static void run_replica(void *context, size_t number, size_t worker) {
    (void)worker;
    const epoch_job *job = context;
    const gk_logreg_problem *problem = job->problem;
    const gk_sparse_rows *rows = problem->sparse;
    replica self = {job, job->replicas + number * job->length, 0,
                    gk_alloc_big(rows->width + 1, sizeof(size_t))};
    memcpy(self.parameters, job->start, job->length * sizeof(double));
    size_t *batch = gk_alloc(problem->batch, sizeof *batch);
    double *residuals = gk_alloc(problem->batch, job->lanes * sizeof *residuals);
    size_t end = gk_share_start(problem, number + 1);
    for (size_t place = gk_share_start(problem, number); place < end; self.steps++) {
        size_t count = gk_least(problem->batch, end - place);
        for (size_t member = 0; member < count; member++) {
            batch[member] = gk_shuffled(&job->epoch->order, place++);
            find_residuals(&self, batch[member], residuals + member * job->lanes);
        }
        for (size_t member = 0; member < count; member++) {
            const double *own = residuals + member * job->lanes;
            for (size_t at = rows->starts[batch[member]]; at < rows->starts[batch[member] + 1];
                 at++) {
                uint32_t column = rows->columns[at];
                descend(&self, column, rows->values[at] - problem->centre[column], own);
            }
            descend(&self, rows->width, 1, own);
        }
    }
    for (size_t column = 0; column <= rows->width; column++) {
        up_to_date(&self, column);
    }
    free(batch);
    free(residuals);
    gk_free_big(self.shrunk_until);
}

void gk_sparse_epoch(const gk_logreg_problem *problem, const gk_epoch *epoch, double *by_column) {
    size_t columns = problem->rows.width + 1;
    size_t lanes = gk_lanes_for(gk_score_count(problem->classes));
    epoch_job job = {problem,
                     epoch,
                     lanes,
                     columns * lanes,
                     by_column,
                     gk_alloc_big(columns, sizeof(double)),
                     gk_alloc_big(problem->replicas, columns * lanes * sizeof(double))};
    for (size_t column = 0; column < columns; column++) {
        job.log_keeps[column] = log(epoch->keeps[column]);
    }
    gk_parallel_for(problem->replicas, run_replica, &job);
    for (size_t at = 0; at < job.length; at++) {
        double sum = 0;
        for (size_t number = 0; number < problem->replicas; number++) {
            sum += job.replicas[number * job.length + at];
        }
        by_column[at] = sum / (double)problem->replicas;
    }
    gk_free_big(job.log_keeps);
    gk_free_big(job.replicas);
}
