#include "cmd/eval/gates.h"

#include "common/error.h"
#include "common/memory.h"
#include "common/number.h"
#include "common/spelling.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_UNANSWERED_PERCENT = 5 };

static gk_eval_metric find_metric(gk_argument argument, size_t length) {
    gk_spelling spelling = {.typed = argument.text, .typed_length = length};
    for (gk_eval_metric metric = 0; metric < GK_EVAL_METRIC_COUNT; metric++) {
        const char *name = gk_metrics[metric].name;
        if (strlen(name) == length && memcmp(name, argument.text, length) == 0) {
            return metric;
        }
        gk_spelling_offer(&spelling, name, strlen(name));
    }
    gk_fail_usage("%s: there is no metric %s%s", argument.flag,
                  gk_quote_bytes(argument.text, length).text, gk_suggest(&spelling).text);
}

void gk_add_gate(gk_gates *gates, gk_argument argument, bool is_minimum) {
    const char *equals = strrchr(argument.text, '='); // a class may have one in its name
    if (!equals) {
        gk_fail_argument(argument, "of the form NAME=X or NAME:CLASS=X");
    }
    const char *name_end = argument.text + strcspn(argument.text, ":=");
    gk_gate gate = {argument, find_metric(argument, (size_t)(name_end - argument.text)),
                    .is_minimum = is_minimum};
    const char *bound = *name_end == ':' ? equals + 1 : name_end + 1;
    gate.bound = gk_argument_number((gk_argument){argument.flag, bound}, -INFINITY);
    if (*name_end == ':') {
        if (!gk_metrics[gate.metric].is_of_a_class) {
            gk_fail_usage("%s: %s is not about one class", argument.flag,
                          gk_metrics[gate.metric].name);
        }
        gate.class_name = gk_copy_bytes(name_end + 1, (size_t)(equals - name_end - 1));
    }
    gates->items = gk_grow(gates->items, &gates->capacity, gates->count + 1, sizeof gate);
    gates->items[gates->count++] = gate;
}

void gk_gates_release(gk_gates *gates) {
    for (size_t at = 0; at < gates->count; at++) {
        free(gates->items[at].class_name);
    }
    free(gates->items);
    *gates = (gk_gates){0};
}

bool gk_gates_use(const gk_gates *gates, unsigned input) {
    bool uses = false;
    for (size_t at = 0; at < gates->count; at++) {
        uses |= (gk_metrics[gates->items[at].metric].input & ~input) == 0;
    }
    return uses;
}

static const char *describe_input(unsigned input) {
    if (input & (GK_EVAL_PREDICTIONS | GK_EVAL_POSITIVE)) {
        return input & GK_EVAL_NEIGHBOURS
                   ? "predictions and labels, or a neighbour list and --truth"
                   : "predictions and labels";
    }
    if (input & (GK_EVAL_PROBABILITIES | GK_EVAL_RANKING)) {
        return "labels, and a classifier as --model or the columns of gk-predict --proba";
    }
    return input & GK_EVAL_CLUSTERS ? "clusters and labels" : "clusters and --internal";
}

void gk_require_gate_metrics(const gk_gates *gates, unsigned input) {
    input |= input & GK_EVAL_PREDICTIONS ? GK_EVAL_POSITIVE : 0; // any class can be named
    for (size_t at = 0; at < gates->count; at++) {
        const gk_gate *gate = &gates->items[at];
        const gk_metric *metric = &gk_metrics[gate->metric];
        if (!(metric->input & input)) {
            gk_fail(GK_EXIT_USAGE, "%s: this input cannot give %s, which needs %s",
                    gate->argument.flag, metric->name, describe_input(metric->input));
        }
        if (gate->class_name && (input & GK_EVAL_NEIGHBOURS)) {
            gk_fail(GK_EXIT_USAGE, "%s: neighbours have no classes", gate->argument.flag);
        }
    }
}

void gk_read_gates(gk_gates *gates, const gk_metric_list *metrics) {
    for (size_t at = 0; at < gates->count; at++) {
        if (!gates->items[at].class_name) {
            gates->items[at].value = metrics->values[gates->items[at].metric];
        }
    }
}

static bool holds(const gk_gate *gate) {
    return gate->is_minimum ? gate->value >= gate->bound : gate->value <= gate->bound;
}

static uint64_t labelled_rows(const gk_metric_list *metrics) {
    return (uint64_t)metrics->values[GK_EVAL_ROWS] + metrics->unanswered;
}

static bool lacks_answers(const gk_gates *gates, const gk_metric_list *metrics) {
    for (size_t at = 0; at < gates->count; at++) {
        if (gates->items[at].metric == GK_EVAL_SKIPPED && !gates->items[at].is_minimum) {
            return false;
        }
    }
    return gates->count > 0 &&
           100 * metrics->unanswered > MOST_UNANSWERED_PERCENT * labelled_rows(metrics);
}

bool gk_gates_pass(const gk_gates *gates, const gk_metric_list *metrics) {
    bool passes = !lacks_answers(gates, metrics);
    for (size_t at = 0; at < gates->count; at++) {
        passes &= holds(&gates->items[at]);
    }
    return passes;
}

static void explain(const gk_gate *gate) {
    char text[GK_NUMBER_SIZE] = "nan";
    if (gk_metrics[gate->metric].is_count) {
        gk_format_unsigned(text, (uint64_t)gate->value);
    } else if (!isnan(gate->value)) {
        gk_format_exact(text, gate->value); // nine digits could look equal to the bound
    }
    gk_note("%s%s%s is %s, which fails %s %s", gk_metrics[gate->metric].name,
            gate->class_name ? " of " : "", gate->class_name ? gk_quote(gate->class_name).text : "",
            text, gate->argument.flag, gate->argument.text);
}

void gk_explain_gates(const gk_gates *gates, const gk_metric_list *metrics) {
    for (size_t at = 0; at < gates->count; at++) {
        if (!holds(&gates->items[at])) {
            explain(&gates->items[at]);
        }
    }
    if (lacks_answers(gates, metrics)) {
        gk_note("%" PRIu64 " of %" PRIu64 " rows have no answer, and over %d%% fails a gate; "
                "--max skipped=%.0f would allow them",
                metrics->unanswered, labelled_rows(metrics), MOST_UNANSWERED_PERCENT,
                metrics->values[GK_EVAL_SKIPPED]);
    }
}

void gk_report_gates(gk_json *json, const gk_gates *gates, const gk_metric_list *metrics) {
    gk_json_array(json, "gates");
    for (size_t at = 0; at < gates->count; at++) {
        const gk_gate *gate = &gates->items[at];
        gk_json_object(json, NULL);
        gk_json_text(json, "metric", gk_metrics[gate->metric].name);
        if (gate->class_name) {
            gk_json_text(json, "class", gate->class_name);
        }
        gk_json_number(json, gate->is_minimum ? "min" : "max", gate->bound);
        gk_json_number(json, "value", gate->value);
        gk_json_bool(json, "passed", holds(gate));
        gk_json_end(json);
    }
    gk_json_end(json);
    gk_json_bool(json, "passed", gk_gates_pass(gates, metrics));
}
