#include "cmd/eval/metric_list.h"

#include "common/error.h"
#include "common/number.h"
#include "common/spelling.h"
#include "io/json.h"

#include <math.h>
#include <string.h>

enum { ANY_INPUT = GK_EVAL_PREDICTIONS | GK_EVAL_CLUSTERS | GK_EVAL_INTERNAL | GK_EVAL_NEIGHBOURS };

static const struct {
    const char *name;
    unsigned input;
    bool is_count;
} known[GK_EVAL_METRIC_COUNT] = {
    [GK_EVAL_ROWS] = {"rows", ANY_INPUT, true},
    [GK_EVAL_SKIPPED] = {"skipped", ANY_INPUT, true},
    [GK_EVAL_ACCURACY] = {"accuracy", GK_EVAL_PREDICTIONS, false},
    [GK_EVAL_BALANCED_ACCURACY] = {"balanced_accuracy", GK_EVAL_PREDICTIONS, false},
    [GK_EVAL_PRECISION_MACRO] = {"precision_macro", GK_EVAL_PREDICTIONS, false},
    [GK_EVAL_RECALL_MACRO] = {"recall_macro", GK_EVAL_PREDICTIONS, false},
    [GK_EVAL_F1_MACRO] = {"f1_macro", GK_EVAL_PREDICTIONS, false},
    [GK_EVAL_MCC] = {"mcc", GK_EVAL_PREDICTIONS, false},
    [GK_EVAL_LOG_LOSS] = {"log_loss", GK_EVAL_PROBABILITIES, false},
    [GK_EVAL_TOP5_ACCURACY] = {"top5_accuracy", GK_EVAL_PROBABILITIES, false},
    [GK_EVAL_ROC_AUC] = {"roc_auc", GK_EVAL_PROBABILITIES, false},
    [GK_EVAL_AVERAGE_PRECISION] = {"average_precision", GK_EVAL_PROBABILITIES, false},
    [GK_EVAL_PURITY] = {"purity", GK_EVAL_CLUSTERS, false},
    [GK_EVAL_ARI] = {"ari", GK_EVAL_CLUSTERS, false},
    [GK_EVAL_NMI] = {"nmi", GK_EVAL_CLUSTERS, false},
    [GK_EVAL_SILHOUETTE] = {"silhouette", GK_EVAL_INTERNAL, false},
    [GK_EVAL_DAVIES_BOULDIN] = {"davies_bouldin", GK_EVAL_INTERNAL, false},
    [GK_EVAL_CALINSKI_HARABASZ] = {"calinski_harabasz", GK_EVAL_INTERNAL, false},
    [GK_EVAL_RECALL] = {"recall", GK_EVAL_NEIGHBOURS, false},
};

static bool gives(unsigned input, size_t metric) {
    return (known[metric].input & input) != 0;
}

void gk_write_metrics_csv(gk_output *output, const gk_metric_list *metrics) {
    gk_output_text(output, "metric,value\n");
    for (size_t i = 0; i < GK_EVAL_METRIC_COUNT; i++) {
        if (!gives(metrics->input, i)) {
            continue;
        }
        char value[GK_NUMBER_SIZE];
        if (known[i].is_count) {
            gk_format_unsigned(value, (uint64_t)metrics->values[i]);
        } else {
            gk_format_result(value, metrics->values[i]);
        }
        gk_output_printf(output, "%s,%s\n", known[i].name, value);
    }
}

void gk_write_metrics_json(gk_output *output, const gk_metric_list *metrics) {
    gk_json json = gk_json_begin(output);
    for (size_t i = 0; i < GK_EVAL_METRIC_COUNT; i++) {
        if (!gives(metrics->input, i)) {
            continue;
        }
        if (known[i].is_count) {
            gk_json_count(&json, known[i].name, (uint64_t)metrics->values[i]);
        } else {
            gk_json_number(&json, known[i].name, metrics->values[i]);
        }
    }
    gk_json_end(&json);
}

gk_gate gk_parse_gate(gk_argument argument, bool is_minimum) {
    const char *equals = strchr(argument.text, '=');
    if (!equals) {
        gk_fail_argument(argument, "of the form NAME=X");
    }
    size_t length = (size_t)(equals - argument.text);
    gk_spelling spelling = {.typed = argument.text, .typed_length = length};
    for (gk_eval_metric metric = 0; metric < GK_EVAL_METRIC_COUNT; metric++) {
        const char *name = known[metric].name;
        if (strlen(name) == length && memcmp(name, argument.text, length) == 0) {
            double bound = gk_argument_number((gk_argument){argument.flag, equals + 1}, -INFINITY);
            return (gk_gate){argument, metric, bound, is_minimum};
        }
        gk_spelling_offer(&spelling, name, strlen(name));
    }
    gk_fail_usage("%s: there is no metric %s%s", argument.flag,
                  gk_quote_bytes(argument.text, length).text, gk_suggest(&spelling).text);
}

bool gk_gate_needs_probabilities(const gk_gate *gate) {
    return known[gate->metric].input == GK_EVAL_PROBABILITIES;
}

static const char *describe_input(gk_eval_input input) {
    switch (input) {
    case GK_EVAL_PREDICTIONS:
        return "predictions and labels";
    case GK_EVAL_PROBABILITIES:
        return "labels, and a classifier as --model or the columns of gk-predict --proba";
    case GK_EVAL_CLUSTERS:
        return "clusters and labels";
    case GK_EVAL_INTERNAL:
        return "clusters and --internal";
    case GK_EVAL_NEIGHBOURS:
        return "a neighbour list and --truth";
    }
    return "any input";
}

void gk_require_gate_metric(const gk_gate *gate, unsigned input) {
    if (!gives(input, gate->metric)) {
        gk_fail(GK_EXIT_USAGE, "%s: this input cannot give %s, which needs %s", gate->argument.flag,
                known[gate->metric].name, describe_input(known[gate->metric].input));
    }
}

bool gk_gate_holds(const gk_gate *gate, const gk_metric_list *metrics) {
    double value = metrics->values[gate->metric];
    if (gate->is_minimum ? value >= gate->bound : value <= gate->bound) {
        return true;
    }
    // In full, since nine digits could look equal to the bound.
    char text[GK_NUMBER_SIZE] = "nan";
    if (known[gate->metric].is_count) {
        gk_format_unsigned(text, (uint64_t)value);
    } else if (!isnan(value)) {
        gk_format_exact(text, value);
    }
    gk_note("%s is %s, which fails %s %s", known[gate->metric].name, text, gate->argument.flag,
            gate->argument.text);
    return false;
}
