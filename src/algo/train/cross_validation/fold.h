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
    gk_device *device;
    gk_gpu *gpu;      // the card that it has chosen for the folds, or NULL
    bool ranks_rows;  // see gk_score_fold
    bool takes_turns; // only one fold has rows at a time, so it may rearrange the input's own
} gk_split;

typedef struct {
    double l2;
    double *parameters; // or NULL
} gk_path_point;

typedef struct gk_fold_rows gk_fold_rows;

// Set `split` and `number`, and zero the rest.
typedef struct {
    const gk_split *split;
    size_t number;

    // These last from one fit to the next.
    gk_model model;
    const gk_column_stats *columns;
    gk_path_point path[2]; // the last two fits that the next may start from, the latest first
    gk_fold_rows *rows;    // copies, with a job that is open on them; or NULL
} gk_fold;

typedef struct {
    double metrics[GK_CV_METRICS];
    size_t nonzeros;
    size_t evaluations;
    gk_train_state state;
} gk_fold_result;

// Trains, from where the last fit ended if that cannot change the result, and scores the held-out
// rows. The fold keeps its copies of the rows for later fits, until they are dropped. Every rank
// must make these calls.
gk_fold_result gk_fit_fold(gk_fold *fold, const gk_train_options *options);
void gk_fold_drop_rows(gk_fold *fold);

void gk_fold_release(gk_fold *fold);

#endif
