// The bounds of --min and --max.
#ifndef GK_CMD_EVAL_GATES_H
#define GK_CMD_EVAL_GATES_H

#include "cmd/cli/argument.h"
#include "cmd/eval/metric_list.h"

typedef struct {
    gk_argument argument;
    gk_eval_metric metric;
    char *class_name; // NULL unless the gate is on one class's value of the metric
    double bound;
    bool is_minimum;
    double value; // once it has been measured
} gk_gate;

typedef struct {
    gk_gate *items;
    size_t count;
    size_t capacity;
} gk_gates;

// From NAME=X or NAME:CLASS=X.
void gk_add_gate(gk_gates *gates, gk_argument argument, bool is_minimum);
void gk_gates_release(gk_gates *gates);

// Whether any is on a metric that comes from one of these inputs.
bool gk_gates_use(const gk_gates *gates, unsigned input);

// A usage error unless this input gives every gate's metric.
void gk_require_gate_metrics(const gk_gates *gates, unsigned input);

// Sets the values of the gates that name no class.
void gk_read_gates(gk_gates *gates, const gk_metric_list *metrics);

// Metrics leave out the rows that got no answer, so gates also fail if those are over 5% of the
// rows, unless one of them sets its own maximum for `skipped`.
bool gk_gates_pass(const gk_gates *gates, const gk_metric_list *metrics);

// Says on standard error why they do not.
void gk_explain_gates(const gk_gates *gates, const gk_metric_list *metrics);

// The members "gates" and "passed".
void gk_report_gates(gk_json *json, const gk_gates *gates, const gk_metric_list *metrics);

#endif
