// How well a fold's model does on the rows that were held out of it.
#ifndef GK_ALGO_TRAIN_CROSS_VALIDATION_FOLD_METRICS_H
#define GK_ALGO_TRAIN_CROSS_VALIDATION_FOLD_METRICS_H

#include "kernels/logreg.h"
#include "model/model.h"

// As gk-eval defines them, but with each row counting by its weight. In the last, which needs all
// the rows' probabilities at once, every row that has any weight counts the same.
typedef enum {
    GK_CV_LOG_LOSS,
    GK_CV_ACCURACY,
    GK_CV_BALANCED_ACCURACY,
    GK_CV_F1_MACRO,
    GK_CV_ROC_AUC,
    GK_CV_METRICS
} gk_cv_metric;

// Reads only the rows, the labels and the weights of `held_out`. `scores` is NULL, or the model's
// for those rows as a vector by row (kernels/design.h). The last metric is NaN unless
// `ranks_rows`, and all are if a score overflows. Every rank must call it.
void gk_score_fold(const gk_model *model, const gk_logreg_problem *held_out, const double *scores,
                   bool ranks_rows, double metrics[GK_CV_METRICS]);

#endif
