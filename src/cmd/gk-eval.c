// gk-eval: scores predictions, clusters and neighbour lists against the truth.
#include "algo/metrics/cluster_metrics.h"
#include "algo/metrics/prediction_metrics.h"
#include "cmd/cli/file_clashes.h"
#include "cmd/cli/options.h"
#include "cmd/eval/class_tables.h"
#include "cmd/eval/internal.h"
#include "cmd/eval/metric_list.h"
#include "cmd/eval/neighbours.h"
#include "cmd/eval/score_plot.h"
#include "common/error.h"
#include "common/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef enum { SHOW_METRICS, SHOW_JSON, SHOW_CONFUSION, SHOW_PER_CLASS } view;

typedef struct {
    const char *predicted;
    const char *model;
    bool internal;
    const char *truth;
    view view;
    const char *view_flag;
    gk_gate *gates;
    size_t gate_count;
    size_t gate_capacity;
} settings;

typedef enum {
    KEY_MODEL = 'm',
    KEY_PREDICTED = GK_FIRST_LONG_KEY,
    KEY_INTERNAL,
    KEY_TRUTH,
    KEY_MIN,
    KEY_MAX,
    KEY_JSON,
    KEY_CONFUSION,
    KEY_PER_CLASS,
} flag_key;

static const gk_flag flags[] = {
    {KEY_PREDICTED, "predicted", "COL", "what to score (default: prediction, else cluster)"},
    {KEY_MODEL, "model", "FILE", "score the rows with this model instead"},
    {KEY_INTERNAL, "internal", NULL, "also judge clusters by their features"},
    {KEY_TRUTH, "truth", "FILE", "the true neighbours: a list, .ivecs or .npy"},
    {KEY_MIN, "min", "NAME=X", "exit 1 unless the metric is at least X"},
    {KEY_MAX, "max", "NAME=X", "exit 1 unless the metric is at most X"},
    {KEY_JSON, "json", NULL, "write the metrics as a JSON object"},
    {KEY_CONFUSION, "confusion", NULL, "write the confusion matrix instead"},
    {KEY_PER_CLASS, "per-class", NULL, "write each class's scores instead"},
    {0},
};

static void choose_view(settings *chosen, view wanted, const char *flag) {
    if (chosen->view_flag && chosen->view != wanted) {
        gk_fail_usage("give %s or %s, not both", chosen->view_flag, flag);
    }
    chosen->view = wanted;
    chosen->view_flag = flag;
}

static void take_flag(void *context, int key, gk_argument argument) {
    settings *chosen = context;
    switch ((flag_key)key) {
    case KEY_PREDICTED:
        chosen->predicted = gk_argument_text(argument);
        break;
    case KEY_MODEL:
        chosen->model = gk_argument_text(argument);
        break;
    case KEY_INTERNAL:
        chosen->internal = true;
        break;
    case KEY_TRUTH:
        chosen->truth = gk_argument_text(argument);
        break;
    case KEY_JSON:
        choose_view(chosen, SHOW_JSON, argument.flag);
        break;
    case KEY_CONFUSION:
        choose_view(chosen, SHOW_CONFUSION, argument.flag);
        break;
    case KEY_PER_CLASS:
        choose_view(chosen, SHOW_PER_CLASS, argument.flag);
        break;
    case KEY_MIN:
    case KEY_MAX:
        chosen->gates = gk_grow(chosen->gates, &chosen->gate_capacity, chosen->gate_count + 1,
                                sizeof *chosen->gates);
        chosen->gates[chosen->gate_count++] = gk_parse_gate(argument, key == KEY_MIN);
        break;
    }
}

static const gk_tool tool = {
    .name = "gk-eval",
    .synopsis = "[OPTION]... [FILE]...",
    .summary = "Score results against the truth, and write metric,value. The metrics are\n"
               "  for any input:      rows skipped\n"
               "  for predictions:    accuracy balanced_accuracy precision_macro recall_macro\n"
               "                      f1_macro mcc\n"
               "  for probabilities:  log_loss top5_accuracy roc_auc average_precision\n"
               "  for clusters:       purity ari nmi\n"
               "  with --internal:    silhouette davies_bouldin calinski_harabasz\n"
               "  for neighbours:     recall\n",
    .examples = "  gk-kmeans -k 3 --label species iris.csv | gk-eval --label species --internal\n"
                "  gk-eval --model new.gk --min accuracy=0.9 holdout.csv && mv new.gk live.gk\n"
                "  gk-eval --truth groundtruth.ivecs neighbours.csv\n",
    .shared_flags = GK_FLAGS_FEATURES | GK_FLAGS_ID | GK_FLAGS_LABEL | GK_FLAGS_TEXT_OUT |
                    GK_FLAGS_DEVICE | GK_FLAGS_PLOT,
    .flags = flags,
    .take_flag = take_flag,
};

static void require_gate_metrics(const settings *chosen, unsigned input) {
    for (size_t i = 0; i < chosen->gate_count; i++) {
        gk_require_gate_metric(&chosen->gates[i], input);
    }
}

// `labelled` is needed only by the views of classes.
static void write_view(const gk_options *options, view shown, const gk_metric_list *metrics,
                       const gk_labelled *labelled) {
    if (metrics->values[GK_EVAL_ROWS] == 0) {
        gk_warn("no row could be scored, so the metrics are undefined");
    }
    gk_output *output = gk_output_open(options->output);
    switch (shown) {
    case SHOW_METRICS:
        gk_write_metrics_csv(output, metrics);
        break;
    case SHOW_JSON:
        gk_write_metrics_json(output, metrics);
        break;
    case SHOW_CONFUSION:
        gk_write_confusion(output, labelled, options->write.escape_formulas);
        break;
    case SHOW_PER_CLASS:
        gk_write_per_class(output, labelled, options->write.escape_formulas);
        break;
    }
    gk_output_close(output);
}

static void warn_of_absent_classes(const gk_labelled *labelled, const uint64_t *margin,
                                   const char *absence, const char *score) {
    size_t count = labelled->classes.count;
    size_t absent = count - gk_margin_used(margin, count);
    if (absent == 0) {
        return;
    }
    size_t first = 0;
    while (margin[first] > 0) {
        first++;
    }
    gk_quoted name = gk_quote(labelled->classes.names[first]);
    if (absent == 1) {
        gk_warn("class %s is never %s, so its %s counts as 0", name.text, absence, score);
    } else {
        gk_warn("class %s and %zu more are never %s, so their %s counts as 0", name.text,
                absent - 1, absence, score);
    }
}

static gk_metric_list measure_labelled(gk_labelled *labelled, const gk_options *options) {
    const gk_contingency *table = &labelled->table;
    gk_metric_list metrics = {.input = labelled->input};
    metrics.values[GK_EVAL_ROWS] = (double)table->rows;
    metrics.values[GK_EVAL_SKIPPED] = (double)labelled->skipped;
    if (labelled->input & GK_EVAL_PREDICTIONS) {
        gk_prediction_metrics scores = gk_score_predictions(table);
        metrics.values[GK_EVAL_ACCURACY] = scores.accuracy;
        metrics.values[GK_EVAL_BALANCED_ACCURACY] = scores.balanced_accuracy;
        metrics.values[GK_EVAL_PRECISION_MACRO] = scores.macro.precision;
        metrics.values[GK_EVAL_RECALL_MACRO] = scores.macro.recall;
        metrics.values[GK_EVAL_F1_MACRO] = scores.macro.f1;
        metrics.values[GK_EVAL_MCC] = scores.mcc;
    }
    if (labelled->input & GK_EVAL_CLUSTERS) {
        metrics.values[GK_EVAL_PURITY] = gk_purity(table);
        metrics.values[GK_EVAL_ARI] = gk_adjusted_rand_index(table);
        metrics.values[GK_EVAL_NMI] = gk_normalized_mutual_information(table);
    }
    if ((labelled->input & GK_EVAL_PROBABILITIES) &&
        !gk_measure_probabilities(&labelled->probabilities, &labelled->class_symbols, &metrics)) {
        metrics.input &= ~(unsigned)GK_EVAL_PROBABILITIES;
    }
    if (labelled->input & GK_EVAL_INTERNAL) {
        gk_measure_internal(labelled, options, &metrics);
    }
    return metrics;
}

static bool shows_classes(const settings *chosen) {
    return chosen->view == SHOW_CONFUSION || chosen->view == SHOW_PER_CLASS;
}

// Probabilities take memory for every row, so they are kept only if the view or a gate uses them.
static bool wants_probabilities(const settings *chosen) {
    bool wanted = !shows_classes(chosen);
    for (size_t i = 0; i < chosen->gate_count; i++) {
        wanted |= gk_gate_needs_probabilities(&chosen->gates[i]);
    }
    return wanted;
}

static gk_metric_list evaluate_labelled(const gk_options *options, const settings *chosen,
                                        gk_scorer *scorer) {
    gk_labelled labelled;
    gk_labelled_open(&labelled, options, chosen->predicted, scorer, chosen->internal);
    require_gate_metrics(chosen, labelled.input);
    bool has_predictions = labelled.input & GK_EVAL_PREDICTIONS;
    if (chosen->view == SHOW_PER_CLASS && !has_predictions) {
        gk_fail(GK_EXIT_USAGE, "--per-class needs predictions; for clusters there is --confusion");
    }
    if (chosen->view == SHOW_CONFUSION && !labelled.columns.has_labels) {
        gk_fail(GK_EXIT_USAGE, "--confusion needs the true classes; see --label and --labels");
    }
    if (options->plot && !labelled.columns.has_labels) {
        gk_fail(GK_EXIT_USAGE, "--plot needs the true classes; see --label and --labels");
    }
    labelled.probabilities.wants_curves = options->plot != NULL;
    if (!options->plot && !wants_probabilities(chosen)) {
        labelled.input &= ~(unsigned)GK_EVAL_PROBABILITIES;
    }
    gk_labelled_read(&labelled);
    if (has_predictions && chosen->view != SHOW_CONFUSION) {
        warn_of_absent_classes(&labelled, labelled.table.answer_rows, "predicted", "precision");
        warn_of_absent_classes(&labelled, labelled.table.class_rows, "the true class", "recall");
    }
    gk_metric_list metrics = measure_labelled(&labelled, options);
    require_gate_metrics(chosen, metrics.input); // the p_ columns may have been something else
    gk_output_hold();
    if (options->plot) {
        gk_write_score_plot(options->plot, &labelled, &metrics);
    }
    write_view(options, chosen->view, &metrics, &labelled);
    gk_output_commit();
    gk_labelled_close(&labelled);
    return metrics;
}

static gk_metric_list evaluate_model(const gk_options *options, const settings *chosen) {
    if (chosen->predicted) {
        gk_fail_usage("give --model or --predicted, not both");
    }
    if (options->scale != GK_SCALE_NONE || options->read.categorical) {
        gk_fail_usage("--model has its own scaling and categories, so %s does not apply",
                      options->read.categorical ? "--categorical" : "--scale");
    }
    gk_scorer scorer;
    gk_scorer_open(&scorer, options, chosen->model);
    gk_metric_list metrics = evaluate_labelled(options, chosen, &scorer);
    gk_scorer_close(&scorer);
    return metrics;
}

// A flag that would be passed over in silence was probably meant for another command.
static void refuse_idle_flags(const gk_options *options, const settings *chosen) {
    const gk_read_options *read = &options->read;
    if (!chosen->internal && (read->columns || read->categorical || options->missing_given ||
                              options->scale != GK_SCALE_NONE)) {
        gk_fail_usage("--columns, --categorical, --missing and --scale describe features, which "
                      "only --internal and --model read");
    }
    if (options->verify > 0) {
        gk_fail_usage("--verify checks the scores of --model");
    }
    if (options->device_given && options->device.kind == GK_DEVICE_GPU) {
        gk_warn("--device is for the scores of --model; metrics are computed on the CPU");
    }
}

static void refuse_clashes_with_truth(const gk_options *options, const settings *chosen) {
    if (options->read.label || options->read.labels || chosen->predicted) {
        gk_fail_usage(
            "--truth scores neighbours, so --label, --labels and --predicted do not apply");
    }
    if (chosen->model || chosen->internal) {
        gk_fail_usage("--truth scores neighbours, so --model and --internal do not apply");
    }
    if (shows_classes(chosen) || options->plot) {
        gk_fail_usage("--truth scores neighbours, so %s does not apply",
                      options->plot ? "--plot" : chosen->view_flag);
    }
    if (strcmp(chosen->truth, "-") == 0 && gk_reads_standard_input(options)) {
        gk_fail_usage("the neighbours and --truth cannot both be standard input");
    }
}

static void comment_on_recall(const gk_recall *recall, const gk_recall_result *result,
                              const char *truth) {
    if (result->stray) {
        gk_fail(GK_EXIT_DATA, "%s: there is no query %s; both sides must name rows the same way",
                truth, gk_quote(result->stray).text);
    }
    if (result->skipped > 0) {
        gk_warn("skipped %" PRIu64 " of %" PRIu64 " queries for an empty result or truth",
                result->skipped, result->skipped + result->scored);
    }
    if (result->unanswered > 0) {
        gk_warn("the input lacks %" PRIu64
                " of the queries in %s; their neighbours count as missed",
                result->unanswered, truth);
    }
    if (recall->matched == 0 && recall->expected > 0 && recall->neighbours.texts.count > 0) {
        gk_warn("no neighbour, such as %s, matches those in %s; do both sides name rows the same "
                "way?",
                gk_quote(gk_texts_at(&recall->neighbours.texts, 0)).text, truth);
    }
    if (recall->truth_depth < recall->found_depth) {
        gk_warn("%s stops at rank %" PRIu64 " and the input at %" PRIu64 ", which flatters recall",
                truth, recall->truth_depth, recall->found_depth);
    }
}

static gk_metric_list evaluate_neighbours(const gk_options *options, const settings *chosen) {
    refuse_clashes_with_truth(options, chosen);
    gk_check_input_flag((gk_argument){"--truth", chosen->truth});
    require_gate_metrics(chosen, GK_EVAL_NEIGHBOURS);
    gk_recall recall = {0};
    gk_read_neighbours(options->read, options->files, options->file_count, gk_recall_add_found,
                       &recall);
    gk_read_neighbours((gk_read_options){0}, &chosen->truth, 1, gk_recall_add_truth, &recall);
    gk_recall_result result = gk_recall_finish(&recall);
    comment_on_recall(&recall, &result, chosen->truth);
    gk_recall_release(&recall);

    gk_metric_list metrics = {.input = GK_EVAL_NEIGHBOURS};
    metrics.values[GK_EVAL_ROWS] = (double)result.scored;
    metrics.values[GK_EVAL_SKIPPED] = (double)result.skipped;
    metrics.values[GK_EVAL_RECALL] = result.recall;
    write_view(options, chosen->view, &metrics, NULL);
    return metrics;
}

int main(int argc, char **argv) {
    settings chosen = {0};
    gk_options options = gk_parse_options(&tool, &chosen, argc, argv);
    if (!chosen.model) {
        refuse_idle_flags(&options, &chosen);
    }
    gk_metric_list metrics = chosen.truth   ? evaluate_neighbours(&options, &chosen)
                             : chosen.model ? evaluate_model(&options, &chosen)
                                            : evaluate_labelled(&options, &chosen, NULL);

    gk_exit status = GK_EXIT_OK;
    for (size_t i = 0; i < chosen.gate_count; i++) {
        if (!gk_gate_holds(&chosen.gates[i], &metrics)) {
            status = GK_EXIT_GATE;
        }
    }
    free(chosen.gates);
    if (chosen.model) {
        gk_end_tool(status);
    }
    return (int)status;
}
