// The picture of --plot: the confusion matrix and, where there are probabilities or scores, their
// curves.
#ifndef GK_CMD_EVAL_PLOTS_SCORE_PLOT_H
#define GK_CMD_EVAL_PLOTS_SCORE_PLOT_H

#include "cmd/eval/decision.h"

void gk_write_score_plot(const char *path, gk_labelled *labelled, const gk_metric_list *metrics,
                         const gk_decision *decision);

#endif
