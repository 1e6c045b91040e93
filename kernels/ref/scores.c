#include "kernels/ref/scores.h"

#include "common/memory.h"

#include <math.h>
#include <stdlib.h>

double gk_ref_score(const gk_score_problem *problem, const gk_rows *stored, size_t row,
                    size_t score) {
    gk_rows rows = gk_rows_to_score(problem, stored);
    const double *weights = problem->weights + score * (problem->width + 1);
    double sum = weights[problem->width];
    for (size_t column = 0; column < problem->width; column++) {
        double value = gk_rows_value(&rows, row, column) - problem->centre[column];
        sum = fma(value, weights[column], sum);
    }
    return sum;
}

static void *open_state(const gk_score_problem *problem) {
    gk_score_problem *copy = gk_alloc(1, sizeof *copy);
    *copy = *problem;
    return copy;
}

static void run(void *state, const gk_rows *stored, double *scores) {
    const gk_score_problem *problem = state;
    size_t pitch = gk_pitch_for(problem->score_count);
    for (size_t row = 0; row < stored->count; row++) {
        for (size_t score = 0; score < problem->score_count; score++) {
            scores[row * pitch + score] = gk_ref_score(problem, stored, row, score);
        }
    }
}

static void run_sparse(void *state, const gk_sparse_rows *stored, double *scores) {
    const gk_score_problem *problem = state;
    double *values = gk_alloc(stored->width, sizeof *values);
    gk_rows dense = {values, GK_FLOAT64, 1, .width = stored->width};
    for (size_t row = 0; row < stored->count; row++) {
        gk_sparse_load(stored, row, values);
        run(state, &dense, scores + row * gk_pitch_for(problem->score_count));
    }
    free(values);
}

const gk_score_kernel gk_score_ref_kernel = {open_state, free, run, run_sparse};
