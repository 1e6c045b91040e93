// Two panels for choosing a threshold on the positive class.
#ifndef GK_CMD_EVAL_PLOTS_DECISION_PLOT_H
#define GK_CMD_EVAL_PLOTS_DECISION_PLOT_H

#include "algo/metrics/probability_metrics.h"
#include "cmd/eval/decision.h"
#include "cmd/plot/chart.h"

// Precision against recall, with round thresholds marked, and the one in use. `box` leaves out the
// legend.
void gk_draw_precision_recall(gk_output *svg, gk_box box, const gk_class_column *column,
                              const gk_decision *decision, double average_precision);

// A reliability diagram (DeGroot and Fienberg, 1983): in each tenth of the range, the share of rows
// that are positive against their mean probability.
void gk_draw_calibration(gk_output *svg, gk_box box, const gk_class_column *column,
                         const gk_decision *decision, double brier);

#endif
