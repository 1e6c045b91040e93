// One fold: its rows, and all that is fitted to those that are not held out.
#ifndef GK_ALGO_TRAIN_CROSS_VALIDATION_FOLD_H
#define GK_ALGO_TRAIN_CROSS_VALIDATION_FOLD_H

#include "algo/train/cross_validation/fold_metrics.h"
#include "algo/train/training.h"

// What the folds share.
typedef struct {
    const gk_train_input *input;
    const uint32_t *fold_of_row;  // for this rank's rows
    const gk_cell_place *imputed; // the cells that hold the means of the input's schema, by row
    size_t imputed_count;
    const gk_back_end *forced; // one for the CPU, or NULL
    bool ranks_rows;           // see gk_score_fold
} gk_split;

typedef struct {
    double l2;
    double *parameters; // or NULL
} gk_path_point;

// Set `split` and `number`, and zero the rest.
typedef struct {
    const gk_split *split;
    size_t number;

    // These last from one fit to the next.
    gk_model model;
    const gk_column_stats *columns;
    gk_path_point path[2]; // the last two fits that the next may start from, the latest first

    // The results of the last fit.
    double metrics[GK_CV_METRICS];
    size_t nonzeros;
    size_t evaluations;
    gk_train_state state;
} gk_fold;

// Trains on the CPU, from where the last fit ended if that cannot change the result, and scores the
// held-out rows. The fold's copy of its rows lasts only as long as the call. Every rank must make
// it.
void gk_fit_fold(gk_fold *fold, const gk_train_options *options);

void gk_fold_release(gk_fold *fold);

#endif
