// gk-eval's results by name, and the gates on them.
#ifndef GK_CMD_EVAL_METRIC_LIST_H
#define GK_CMD_EVAL_METRIC_LIST_H

#include "cmd/cli/argument.h"
#include "io/output.h"

#include <stdbool.h>

// In the order of the output.
typedef enum {
    GK_EVAL_ROWS,
    GK_EVAL_SKIPPED,
    GK_EVAL_ACCURACY,
    GK_EVAL_BALANCED_ACCURACY,
    GK_EVAL_PRECISION_MACRO,
    GK_EVAL_RECALL_MACRO,
    GK_EVAL_F1_MACRO,
    GK_EVAL_MCC,
    GK_EVAL_LOG_LOSS,
    GK_EVAL_TOP5_ACCURACY,
    GK_EVAL_ROC_AUC,
    GK_EVAL_AVERAGE_PRECISION,
    GK_EVAL_PURITY,
    GK_EVAL_ARI,
    GK_EVAL_NMI,
    GK_EVAL_SILHOUETTE,
    GK_EVAL_DAVIES_BOULDIN,
    GK_EVAL_CALINSKI_HARABASZ,
    GK_EVAL_RECALL,
    GK_EVAL_METRIC_COUNT,
} gk_eval_metric;

// What the input holds, as bits.
typedef enum {
    GK_EVAL_PREDICTIONS = 1 << 0, // these three with labels
    GK_EVAL_PROBABILITIES = 1 << 1,
    GK_EVAL_CLUSTERS = 1 << 2,
    GK_EVAL_INTERNAL = 1 << 3, // clusters with features
    GK_EVAL_NEIGHBOURS = 1 << 4,
} gk_eval_input;

typedef struct {
    unsigned input;
    double values[GK_EVAL_METRIC_COUNT]; // of the metrics that this input gives
} gk_metric_list;

void gk_write_metrics_csv(gk_output *output, const gk_metric_list *metrics);
void gk_write_metrics_json(gk_output *output, const gk_metric_list *metrics);

typedef struct {
    gk_argument argument;
    gk_eval_metric metric;
    double bound;
    bool is_minimum;
} gk_gate;

// From NAME=X.
gk_gate gk_parse_gate(gk_argument argument, bool is_minimum);

bool gk_gate_needs_probabilities(const gk_gate *gate);

// A usage error unless this input gives the gate's metric.
void gk_require_gate_metric(const gk_gate *gate, unsigned input);

// If not, it says why on standard error.
bool gk_gate_holds(const gk_gate *gate, const gk_metric_list *metrics);

#endif
