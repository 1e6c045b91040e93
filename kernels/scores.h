// A logistic model's scores for a batch of rows. Every back end gives the same bits.
#ifndef GK_KERNELS_SCORES_H
#define GK_KERNELS_SCORES_H

#include "kernels/vectors.h"
#include "rows/rows.h"
#include "rows/sparse/sparse_rows.h"

GK_BEGIN_C

// The arrays outlive the back end's state.
typedef struct {
    size_t width;
    size_t score_count;
    const double *shift; // NULL, like `scale`, when the columns are not scaled
    const double *scale;
    const double *centre;
    const double *weights; // for each score: the features', then the intercept
    size_t most_rows;      // in one batch
    gk_gpu *gpu;           // for the CUDA back end
} gk_score_problem;

typedef struct {
    // NULL when the device lacks the memory.
    void *(*open)(const gk_score_problem *problem);
    void (*close)(void *state);

    // Takes at least one unscaled row. Gives gk_ref_score for each row and score, in rows of
    // gk_pitch_for(score_count) whose padding may be overwritten.
    void (*run)(void *state, const gk_rows *stored, double *scores);

    // The same for any number of sparse rows. A card's back end lacks it.
    void (*run_sparse)(void *state, const gk_sparse_rows *stored,
                       double *scores) GK_ZERO_IF_OMITTED;
} gk_score_kernel;

GK_INLINE gk_rows gk_rows_to_score(const gk_score_problem *problem, const gk_rows *stored) {
    gk_rows rows = *stored;
    rows.shift = problem->shift;
    rows.scale = problem->scale;
    return rows;
}

GK_END_C

#endif
