// gk-eval's results by name.
#ifndef GK_CMD_EVAL_METRIC_LIST_H
#define GK_CMD_EVAL_METRIC_LIST_H

#include "io/json.h"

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
    GK_EVAL_PRECISION,
    GK_EVAL_RECALL,
    GK_EVAL_F1,
    GK_EVAL_BRIER,
    GK_EVAL_METRIC_COUNT,
} gk_eval_metric;

// What the input holds, as bits.
enum {
    GK_EVAL_PREDICTIONS = 1 << 0, // these five with labels
    GK_EVAL_POSITIVE = 1 << 1,    // predictions, of which one class is the positive one
    GK_EVAL_PROBABILITIES = 1 << 2,
    GK_EVAL_RANKING = 1 << 3, // probabilities, or scores of any kind
    GK_EVAL_CLUSTERS = 1 << 4,
    GK_EVAL_INTERNAL = 1 << 5, // clusters with features
    GK_EVAL_NEIGHBOURS = 1 << 6,
};

typedef struct {
    const char *name;
    unsigned input; // any one of these gives it
    bool is_count;
    bool is_of_a_class; // a gate may ask for it as NAME:CLASS
} gk_metric;

extern const gk_metric gk_metrics[GK_EVAL_METRIC_COUNT];

typedef struct {
    unsigned input;
    double values[GK_EVAL_METRIC_COUNT]; // of the metrics that this input gives
    uint64_t unanswered;                 // skipped rows that have a truth to be scored against
} gk_metric_list;

// Every other value starts as NaN, which fails any gate.
gk_metric_list gk_metric_list_of(unsigned input, uint64_t rows, uint64_t skipped,
                                 uint64_t unanswered);

void gk_write_metrics_csv(gk_output *output, const gk_metric_list *metrics);
void gk_write_metrics_json(gk_output *output, const gk_metric_list *metrics);

// As members of the object that is open.
void gk_add_metrics(gk_json *json, const gk_metric_list *metrics);

#endif
