// The picture of --plot: the confusion matrix, and ROC curves where there are any.
#ifndef GK_CMD_EVAL_SCORE_PLOT_H
#define GK_CMD_EVAL_SCORE_PLOT_H

#include "cmd/eval/labelled.h"

void gk_write_score_plot(const char *path, gk_labelled *labelled, const gk_metric_list *metrics);

#endif
