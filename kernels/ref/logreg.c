#include "kernels/ref/logreg.h"

#include "common/memory.h"
#include "rows/row_access.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    gk_logreg_problem problem;
    size_t pitch;
    size_t length; // of a vector
    double *values;
    double *scores;
} trainer;

static void *open_trainer(const gk_logreg_problem *problem) {
    trainer *state = gk_alloc(1, sizeof *state);
    size_t pitch = gk_logreg_pitch(problem);
    size_t scores = gk_score_count(problem->classes);
    *state = (trainer){*problem, pitch, scores * pitch, gk_alloc(pitch, sizeof(double)),
                       gk_alloc(scores, sizeof(double))};
    return state;
}

static void close_trainer(void *opened) {
    trainer *state = opened;
    free(state->values);
    free(state->scores);
    free(state);
}

void gk_ref_design_row(const gk_logreg_problem *problem, size_t row, double *values) {
    if (problem->sparse) {
        gk_sparse_load(problem->sparse, row, values);
    } else {
        gk_rows_load(&problem->rows, row, 1, values);
    }
    for (size_t column = 0; column < problem->rows.width; column++) {
        values[column] -= problem->centre[column];
    }
    values[problem->rows.width] = 1;
}

static gk_fit add_row(trainer *state, size_t row, const double *parameters, double *gradient) {
    const gk_logreg_problem *problem = &state->problem;
    size_t width = problem->rows.width;
    size_t scores = gk_score_count(problem->classes);
    gk_ref_design_row(problem, row, state->values);
    for (size_t score = 0; score < scores; score++) {
        double sum = 0;
        for (size_t column = 0; column <= width; column++) {
            sum += parameters[score * state->pitch + column] * state->values[column];
        }
        state->scores[score] = sum;
    }
    gk_fit fit = gk_residuals(state->scores, problem->classes, problem->labels[row],
                              gk_logreg_weight(problem, row));
    for (size_t score = 0; gradient && score < scores; score++) {
        for (size_t column = 0; column <= width; column++) {
            gradient[score * state->pitch + column] += state->scores[score] * state->values[column];
        }
    }
    return fit;
}

static gk_fit evaluate(void *opened, gk_precision precision, const double *parameters,
                       double *gradient) {
    (void)precision;
    trainer *state = opened;
    if (gradient) {
        memset(gradient, 0, state->length * sizeof *gradient);
    }
    gk_fit fit = {0};
    for (size_t row = 0; row < state->problem.rows.count; row++) {
        gk_fit_add(&fit, add_row(state, row, parameters, gradient));
    }
    return fit;
}

static void train_replica(trainer *state, const gk_epoch *epoch, size_t replica,
                          double *parameters) {
    size_t begin = gk_share_start(&state->problem, replica);
    size_t end = gk_share_start(&state->problem, replica + 1);
    double *gradient = gk_alloc_zeroed(state->length, sizeof *gradient);
    for (size_t place = begin; place < end; place++) {
        add_row(state, gk_shuffled(&epoch->order, place), parameters, gradient);
        if ((place + 1 - begin) % state->problem.batch != 0 && place + 1 < end) {
            continue;
        }
        for (size_t at = 0; at < state->length; at++) {
            parameters[at] = gk_descend(epoch, at % state->pitch, parameters[at], gradient[at]);
            gradient[at] = 0;
        }
    }
    free(gradient);
}

static void run_epoch(void *opened, const gk_epoch *epoch, double *parameters) {
    trainer *state = opened;
    double *sum = gk_alloc_zeroed(state->length, sizeof *sum);
    double *own = gk_alloc(state->length, sizeof *own);
    for (size_t replica = 0; replica < state->problem.replicas; replica++) {
        memcpy(own, parameters, state->length * sizeof *own);
        train_replica(state, epoch, replica, own);
        for (size_t at = 0; at < state->length; at++) {
            sum[at] += own[at];
        }
    }
    for (size_t at = 0; at < state->length; at++) {
        parameters[at] = sum[at] / (double)state->problem.replicas;
    }
    free(sum);
    free(own);
}

const gk_logreg_kernel gk_logreg_ref_kernel = {
    .vectors = &gk_cpu_vector_ops,
    .roughest = GK_EXACT,
    .open = open_trainer,
    .close = close_trainer,
    .evaluate = evaluate,
    .epoch = run_epoch,
};
