#include "kernels/ref/design.h"

#include "common/memory.h"
#include "kernels/ref/logreg.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    gk_logreg_problem problem;
    const double *units;
    size_t lanes;
    double values[]; // one row of X
} design;

static void *open_design(const gk_logreg_problem *problem, const double *units) {
    design *matrix = gk_alloc(1, sizeof *matrix + (problem->rows.width + 1) * sizeof(double));
    *matrix = (design){*problem, units, gk_lanes_for(gk_score_count(problem->classes))};
    return matrix;
}

static void multiply(void *state, const double *by_column, double *by_row) {
    design *matrix = state;
    size_t lanes = matrix->lanes;
    for (size_t row = 0; row < matrix->problem.rows.count; row++) {
        gk_ref_design_row(&matrix->problem, row, matrix->values);
        for (size_t lane = 0; lane < lanes; lane++) {
            double sum = 0;
            for (size_t column = 0; column <= matrix->problem.rows.width; column++) {
                sum += matrix->values[column] * by_column[column * lanes + lane];
            }
            by_row[row * lanes + lane] = sum;
        }
    }
}

static void multiply_transposed(void *state, gk_entry_map map, const double *by_row,
                                double *by_column) {
    design *matrix = state;
    size_t lanes = matrix->lanes;
    size_t width = matrix->problem.rows.width;
    memset(by_column, 0, (width + 1) * lanes * sizeof *by_column);
    for (size_t row = 0; row < matrix->problem.rows.count; row++) {
        gk_ref_design_row(&matrix->problem, row, matrix->values);
        for (size_t column = 0; column <= width; column++) {
            double entry = gk_map_entry(map, matrix->values[column],
                                        column < width ? matrix->units[column] : 1);
            for (size_t lane = 0; lane < lanes; lane++) {
                by_column[column * lanes + lane] += entry * by_row[row * lanes + lane];
            }
        }
    }
}

static void run_epoch(const gk_logreg_problem *problem, const gk_epoch *epoch, double *by_column) {
    size_t scores = gk_score_count(problem->classes);
    size_t lanes = gk_lanes_for(scores);
    size_t pitch = gk_logreg_pitch(problem);
    size_t length = (problem->rows.width + 1) * scores;
    double *parameters = gk_alloc_zeroed(scores * pitch, sizeof *parameters);
    for (size_t at = 0; at < length; at++) {
        parameters[at % scores * pitch + at / scores] =
            by_column[at / scores * lanes + at % scores];
    }
    void *trainer = gk_logreg_ref_kernel.open(problem);
    gk_logreg_ref_kernel.epoch(trainer, epoch, parameters);
    gk_logreg_ref_kernel.close(trainer);
    for (size_t at = 0; at < length; at++) {
        by_column[at / scores * lanes + at % scores] =
            parameters[at % scores * pitch + at / scores];
    }
    free(parameters);
}

const gk_design_kernel gk_design_ref_kernel = {open_design, free, multiply, multiply_transposed,
                                               .epoch = run_epoch};
