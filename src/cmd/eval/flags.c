#include "cmd/eval/flags.h"

#include "cmd/cli/file_clashes.h"

#include <math.h>
#include <string.h>

typedef enum {
    KEY_MODEL = 'm',
    KEY_K = 'k',
    KEY_PREDICTED = GK_FIRST_LONG_KEY,
    KEY_SCORE,
    KEY_INTERNAL,
    KEY_TRUTH,
    KEY_MIN,
    KEY_MAX,
    KEY_JSON,
    KEY_CONFUSION,
    KEY_PER_CLASS,
    KEY_THRESHOLDS,
} flag_key;

static const gk_flag own_flags[] = {
    {KEY_PREDICTED, "predicted", "COL", "what to score (default: prediction, else cluster)"},
    {KEY_SCORE, "score", "COL", "numbers that are higher for the positive class"},
    {KEY_MODEL, "model", "FILE", "score the rows with this model instead"},
    {KEY_INTERNAL, "internal", NULL, "also judge clusters by their features"},
    {KEY_TRUTH, "truth", "FILE", "the true neighbours: a list, .ivecs or .npy"},
    {KEY_MIN, "min", "NAME=X",
     "exit 1 unless the metric is at least X; for one\nclass, write recall:CLASS=X"},
    {KEY_MAX, "max", "NAME=X", "exit 1 unless the metric is at most X"},
    {KEY_JSON, "json", NULL, "write the metrics as a JSON object"},
    {KEY_CONFUSION, "confusion", NULL, "write the confusion matrix instead"},
    {KEY_PER_CLASS, "per-class", NULL, "write each class's scores instead"},
    {KEY_THRESHOLDS, "thresholds", NULL, "write precision and recall at each threshold"},
    {KEY_K, NULL, "N", NULL},
    {0},
};

static void choose_view(gk_eval_flags *flags, gk_eval_view wanted, const char *flag) {
    if (flags->view_flag && flags->view != wanted) {
        gk_fail_usage("give %s or %s, not both", flags->view_flag, flag);
    }
    flags->view = wanted;
    flags->view_flag = flag;
}

static void take_flag(void *context, int key, gk_argument argument) {
    gk_eval_flags *flags = context;
    switch ((flag_key)key) {
    case KEY_PREDICTED:
        flags->predicted = gk_argument_text(argument);
        break;
    case KEY_SCORE:
        flags->score = gk_argument_text(argument);
        break;
    case KEY_MODEL:
        flags->model = gk_argument_text(argument);
        break;
    case KEY_INTERNAL:
        flags->internal = true;
        break;
    case KEY_TRUTH:
        flags->truth = gk_argument_text(argument);
        break;
    case KEY_K:
        flags->depth = gk_argument_integer(argument, 1, INT64_MAX);
        break;
    case KEY_JSON:
        choose_view(flags, GK_SHOW_JSON, argument.flag);
        break;
    case KEY_CONFUSION:
        choose_view(flags, GK_SHOW_CONFUSION, argument.flag);
        break;
    case KEY_PER_CLASS:
        choose_view(flags, GK_SHOW_PER_CLASS, argument.flag);
        break;
    case KEY_THRESHOLDS:
        choose_view(flags, GK_SHOW_THRESHOLDS, argument.flag);
        break;
    case KEY_MIN:
    case KEY_MAX:
        gk_add_gate(&flags->gates, argument, key == KEY_MIN);
        break;
    }
}

static const gk_tool tool = {
    .name = "gk-eval",
    .synopsis = "[OPTION]... [FILE]...",
    .summary = "Score results against the truth, and write metric,value. The metrics are\n"
               "  for any input:      rows skipped\n"
               "  for predictions:    accuracy balanced_accuracy precision_macro recall_macro\n"
               "                      f1_macro mcc precision recall f1\n"
               "  for probabilities:  log_loss top5_accuracy roc_auc average_precision brier\n"
               "  for clusters:       purity ari nmi\n"
               "  with --internal:    silhouette davies_bouldin calinski_harabasz\n"
               "  for neighbours:     recall\n",
    .examples = "  gk-kmeans -k 3 --label species iris.csv | gk-eval --label species --internal\n"
                "  gk-eval --model new.gk --min recall=0.8 holdout.csv && mv new.gk live.gk\n"
                "  gk-eval --truth groundtruth.ivecs neighbours.csv\n",
    .shared_flags = GK_FLAGS_FEATURES | GK_FLAGS_ID | GK_FLAGS_LABEL | GK_FLAGS_TEXT_OUT |
                    GK_FLAGS_DEVICE | GK_FLAGS_REPORT | GK_FLAGS_PLOT | GK_FLAGS_DRIFT |
                    GK_FLAGS_DECISION,
    .flags = own_flags,
    .take_flag = take_flag,
};

// A flag that would be passed over in silence was probably meant for another command.
static void check_without_model(const gk_eval_flags *flags) {
    const gk_options *options = &flags->shared;
    const gk_read_options *read = &options->read;
    if (!flags->internal && (read->columns || read->categorical || options->missing_given ||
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

static void check_with_model(const gk_eval_flags *flags) {
    const gk_options *options = &flags->shared;
    if (flags->predicted || flags->score) {
        gk_fail_usage("give --model or %s, not both", flags->score ? "--score" : "--predicted");
    }
    if (options->scale != GK_SCALE_NONE || options->read.categorical) {
        gk_fail_usage("--model has its own scaling and categories, so %s does not apply",
                      options->read.categorical ? "--categorical" : "--scale");
    }
}

static void check_with_truth(const gk_eval_flags *flags) {
    const gk_options *options = &flags->shared;
    if (options->read.label || options->read.labels || flags->predicted) {
        gk_fail_usage(
            "--truth scores neighbours, so --label, --labels and --predicted do not apply");
    }
    if (flags->model || flags->internal) {
        gk_fail_usage("--truth scores neighbours, so --model and --internal do not apply");
    }
    if (flags->score || flags->shared.decision.positive || flags->shared.decision.has_threshold) {
        gk_fail_usage(
            "--truth scores neighbours, so --score, --positive and --threshold do not apply");
    }
    if (flags->view > GK_SHOW_JSON || options->plot) {
        gk_fail_usage("--truth scores neighbours, so %s does not apply",
                      options->plot ? "--plot" : flags->view_flag);
    }
    if (strcmp(flags->truth, "-") == 0 && gk_reads_standard_input(options)) {
        gk_fail_usage("the neighbours and --truth cannot both be standard input");
    }
    gk_check_input_flag((gk_argument){"--truth", flags->truth});
}

gk_eval_flags gk_parse_eval_flags(int argc, char **argv) {
    gk_eval_flags flags = {0};
    gk_options shared = gk_parse_options(&tool, &flags, argc, argv);
    flags.shared = shared;
    if (flags.truth) {
        check_with_truth(&flags);
    } else if (flags.depth > 0) {
        gk_fail_usage("-k is the number of neighbours to score, so it needs --truth");
    }
    (flags.model ? check_with_model : check_without_model)(&flags);
    if (flags.score && (flags.predicted || flags.internal)) {
        gk_fail_usage("give --score or %s, not both",
                      flags.internal ? "--internal" : "--predicted");
    }
    if (!flags.score) {
        gk_require_probability_threshold(&shared);
    }
    return flags;
}
