// Each class's ROC curve, as a panel.
#ifndef GK_CMD_EVAL_PLOTS_ROC_PLOT_H
#define GK_CMD_EVAL_PLOTS_ROC_PLOT_H

#include "cmd/eval/probabilities.h"
#include "cmd/plot/chart.h"

enum { GK_ROC_WIDTH = 420 + GK_LEGEND_WIDTH, GK_ROC_HEIGHT = GK_PANEL_HEADING + 408 };

// It may reorder the store's curves.
void gk_draw_roc(gk_output *svg, gk_probability_store *store, gk_point corner);

#endif
