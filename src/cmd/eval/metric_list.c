#include "cmd/eval/metric_list.h"

#include "common/number.h"

#include <math.h>

#define ANY_INPUT (~0U)

const gk_metric gk_metrics[GK_EVAL_METRIC_COUNT] = {
    [GK_EVAL_ROWS] = {"rows", ANY_INPUT, true, false},
    [GK_EVAL_SKIPPED] = {"skipped", ANY_INPUT, true, false},
    [GK_EVAL_ACCURACY] = {"accuracy", GK_EVAL_PREDICTIONS, false, false},
    [GK_EVAL_BALANCED_ACCURACY] = {"balanced_accuracy", GK_EVAL_PREDICTIONS, false, false},
    [GK_EVAL_PRECISION_MACRO] = {"precision_macro", GK_EVAL_PREDICTIONS, false, false},
    [GK_EVAL_RECALL_MACRO] = {"recall_macro", GK_EVAL_PREDICTIONS, false, false},
    [GK_EVAL_F1_MACRO] = {"f1_macro", GK_EVAL_PREDICTIONS, false, false},
    [GK_EVAL_MCC] = {"mcc", GK_EVAL_PREDICTIONS, false, false},
    [GK_EVAL_LOG_LOSS] = {"log_loss", GK_EVAL_PROBABILITIES, false, false},
    [GK_EVAL_TOP5_ACCURACY] = {"top5_accuracy", GK_EVAL_PROBABILITIES, false, false},
    [GK_EVAL_ROC_AUC] = {"roc_auc", GK_EVAL_RANKING, false, true},
    [GK_EVAL_AVERAGE_PRECISION] = {"average_precision", GK_EVAL_RANKING, false, true},
    [GK_EVAL_PURITY] = {"purity", GK_EVAL_CLUSTERS, false, false},
    [GK_EVAL_ARI] = {"ari", GK_EVAL_CLUSTERS, false, false},
    [GK_EVAL_NMI] = {"nmi", GK_EVAL_CLUSTERS, false, false},
    [GK_EVAL_SILHOUETTE] = {"silhouette", GK_EVAL_INTERNAL, false, false},
    [GK_EVAL_DAVIES_BOULDIN] = {"davies_bouldin", GK_EVAL_INTERNAL, false, false},
    [GK_EVAL_CALINSKI_HARABASZ] = {"calinski_harabasz", GK_EVAL_INTERNAL, false, false},
    [GK_EVAL_PRECISION] = {"precision", GK_EVAL_POSITIVE, false, true},
    [GK_EVAL_RECALL] = {"recall", GK_EVAL_POSITIVE | GK_EVAL_NEIGHBOURS, false, true},
    [GK_EVAL_F1] = {"f1", GK_EVAL_POSITIVE, false, true},
    [GK_EVAL_BRIER] = {"brier", GK_EVAL_PROBABILITIES, false, true},
};

gk_metric_list gk_metric_list_of(unsigned input, uint64_t rows, uint64_t skipped,
                                 uint64_t unanswered) {
    gk_metric_list metrics = {.input = input, .unanswered = unanswered};
    for (size_t i = 0; i < GK_EVAL_METRIC_COUNT; i++) {
        metrics.values[i] = NAN;
    }
    metrics.values[GK_EVAL_ROWS] = (double)rows;
    metrics.values[GK_EVAL_SKIPPED] = (double)skipped;
    return metrics;
}

static bool gives(unsigned input, size_t metric) {
    return (gk_metrics[metric].input & input) != 0;
}

void gk_write_metrics_csv(gk_output *output, const gk_metric_list *metrics) {
    gk_output_text(output, "metric,value\n");
    for (size_t i = 0; i < GK_EVAL_METRIC_COUNT; i++) {
        if (!gives(metrics->input, i)) {
            continue;
        }
        char value[GK_NUMBER_SIZE];
        if (gk_metrics[i].is_count) {
            gk_format_unsigned(value, (uint64_t)metrics->values[i]);
        } else {
            gk_format_result(value, metrics->values[i]);
        }
        gk_output_printf(output, "%s,%s\n", gk_metrics[i].name, value);
    }
}

void gk_add_metrics(gk_json *json, const gk_metric_list *metrics) {
    for (size_t i = 0; i < GK_EVAL_METRIC_COUNT; i++) {
        if (!gives(metrics->input, i)) {
            continue;
        }
        if (gk_metrics[i].is_count) {
            gk_json_count(json, gk_metrics[i].name, (uint64_t)metrics->values[i]);
        } else {
            gk_json_number(json, gk_metrics[i].name, metrics->values[i]);
        }
    }
}

void gk_write_metrics_json(gk_output *output, const gk_metric_list *metrics) {
    gk_json json = gk_json_begin(output);
    gk_add_metrics(&json, metrics);
    gk_json_end(&json);
}
