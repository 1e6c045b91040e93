// A block of centred rows and their scores, which every pass on the CPU begins with.
#ifndef GK_KERNELS_CPU_LOGREG_LOGREG_BLOCK_H
#define GK_KERNELS_CPU_LOGREG_LOGREG_BLOCK_H

#include "kernels/cpu/simd/isa.h"
#include "kernels/logreg.h"

typedef struct {
    const gk_logreg_problem *problem;
    gk_isa isa;
    size_t pitch;
    size_t score_pitch;
    size_t count;
    size_t *rows;
    double *values; // [count][pitch]: a row's centred values, 1 for the intercept, then zeros
    double *scores; // [count][score_pitch]
} gk_logreg_block;

gk_logreg_block gk_logreg_block_open(const gk_logreg_problem *problem, gk_isa isa, size_t capacity);
void gk_logreg_block_close(gk_logreg_block *block);

// Returns the parameters transposed, with `score_pitch` values for each column. The caller frees
// them.
double *gk_parameters_by_column(const gk_logreg_problem *problem, const double *parameters);

// Loads the `count` rows that `rows` names. The second also scores them.
void gk_logreg_block_load(gk_logreg_block *block);
void gk_logreg_block_score(gk_logreg_block *block, const double *by_column);

// Loads the rows, and adds each one's weight times its outer product to the upper triangle of a
// square of `pitch`. Columns are first multiplied by their `units`.
void gk_logreg_block_add_moments(gk_logreg_block *block, const double *units, const double *weights,
                                 double *square);

// Turns the scores into residuals.
gk_fit gk_logreg_block_residuals(gk_logreg_block *block);

#endif
