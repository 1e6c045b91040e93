#include "cmd/train/flags.h"

#include "algo/train/training.h"
#include "cmd/cli/file_clashes.h"
#include "common/error.h"
#include "common/memory.h"
#include "common/number.h"
#include "common/sorting.h"

#include <stdlib.h>
#include <string.h>

typedef enum {
    KEY_C = 'C',
    KEY_L2 = GK_FIRST_LONG_KEY,
    KEY_L1_RATIO,
    KEY_CV,
    KEY_CV_GROUP,
    KEY_CV_METRIC,
    KEY_SOLVER,
    KEY_MAX_ITER,
    KEY_TOL,
    KEY_NO_INTERCEPT,
    KEY_CLASS_WEIGHT,
    KEY_INIT,
    KEY_TEST,
    KEY_TEST_LABELS,
    KEY_TEST_EVERY,
    KEY_CHECKPOINT,
    KEY_COEFFICIENTS,
} flag_key;

// The flags that only --solver sgd takes.
typedef enum {
    KEY_STEP = 2 * GK_FIRST_LONG_KEY,
    KEY_DECAY,
    KEY_BATCH,
    KEY_EPOCHS,
    KEY_REPLICAS,
    KEY_STOP_ERRORS,
} sgd_key;

enum { USUAL_FOLDS = 5, MOST_FOLDS = 10000 };

static const gk_flag own_flags[] = {
    {KEY_C, NULL, "X",
     "less penalty when larger (default 1); X,Y,... or\nauto chooses by cross-validation"},
    {KEY_L1_RATIO, "l1-ratio", "X", "share of the penalty that is L1, from 0 to 1"},
    {KEY_SOLVER, "solver", "NAME", "auto (default), lbfgs, newton-cg or sgd"},
    {KEY_CLASS_WEIGHT, "class-weight", "HOW", "none (default) or balanced"},
    {KEY_INIT, "init", "MODEL", "start from this model"},
    {KEY_TEST, "test", "FILE", "score these rows while training; see -v"},
    {KEY_CHECKPOINT, "checkpoint", "FILE", "keep a snapshot here, and resume from it"},
    {KEY_COEFFICIENTS, "coefficients", "FILE", "write the coefficients as CSV"},
    {KEY_CV, "cv", "N", NULL},
    {KEY_CV_GROUP, "cv-group", "COL", NULL},
    {KEY_CV_METRIC, "cv-metric", "NAME", NULL},
    {KEY_L2, "l2", "X", NULL},
    {KEY_NO_INTERCEPT, "no-intercept", NULL, NULL},
    {KEY_MAX_ITER, "max-iter", "N", NULL},
    {KEY_TOL, "tol", "X", NULL},
    {KEY_TEST_LABELS, "test-labels", "FILE", NULL},
    {KEY_TEST_EVERY, "test-every", "N", NULL},
    {KEY_STEP, "step", "X", NULL},
    {KEY_DECAY, "decay", "X", NULL},
    {KEY_BATCH, "batch", "N", NULL},
    {KEY_EPOCHS, "epochs", "N", NULL},
    {KEY_REPLICAS, "replicas", "N", NULL},
    {KEY_STOP_ERRORS, "stop-errors", "N", NULL},
    {0},
};

typedef struct {
    gk_train_flags flags;
    int penalty_key;
    bool has_cv_flag;
    const char *sgd_flag; // the last that was given
} parser;

static double positive_number(gk_argument argument) {
    double number = gk_argument_number(argument, -INFINITY);
    if (number <= 0 || isinf(1 / number)) {
        gk_fail_argument(argument, "a number above 0");
    }
    return number;
}

static void take_c_values(gk_train_flags *flags, gk_argument argument) {
    char *list = gk_copy_text(argument.text);
    double *values = flags->c_values = gk_resize(flags->c_values, strlen(list) + 1, sizeof *values);
    size_t count = 0;
    for (char *rest = strcmp(list, "auto") == 0 ? NULL : list; rest;) {
        const char *item = strsep(&rest, ",");
        if (!gk_parse_number(item, strlen(item), &values[count]) || !(values[count] > 0) ||
            isinf(values[count]) || isinf(1 / values[count])) {
            gk_fail_argument(argument,
                             "a number above 0, a list of them such as 0.1,1,10, or auto");
        }
        count++;
    }
    free(list);
    gk_sort_numbers(values, count);
    flags->c_count = 0;
    for (size_t at = 0; at < count; at++) {
        if (at == 0 || values[at] > values[flags->c_count - 1]) {
            values[flags->c_count++] = values[at];
        }
    }
}

static void take_penalty(parser *parse, int key, gk_argument argument) {
    if (parse->penalty_key && parse->penalty_key != key) {
        gk_fail_usage("give -C or --l2, not both");
    }
    parse->penalty_key = key;
    gk_train_flags *flags = &parse->flags;
    if (key == KEY_L2) {
        flags->train.l2 = gk_argument_number(argument, 0) + 0.0;
        flags->c_values[0] = flags->train.l2 > 0 ? 1 / flags->train.l2 : INFINITY;
    } else {
        take_c_values(flags, argument);
        flags->train.l2 = flags->c_count > 0 ? 1 / flags->c_values[0] : 1;
    }
}

static void take_sgd_flag(gk_train_options *train, sgd_key key, gk_argument argument) {
    switch (key) {
    case KEY_STEP:
        train->step = positive_number(argument);
        break;
    case KEY_DECAY:
        train->decay = gk_argument_number(argument, -INFINITY);
        if (train->decay <= 0 || train->decay > 1) {
            gk_fail_argument(argument, "a factor above 0 and at most 1");
        }
        break;
    case KEY_BATCH:
        train->batch = gk_argument_integer(argument, 1, INT64_MAX);
        break;
    case KEY_EPOCHS:
        train->max_iterations = gk_argument_integer(argument, 0, INT64_MAX);
        break;
    case KEY_REPLICAS:
        train->replicas = gk_argument_integer(argument, 1, 65536);
        break;
    case KEY_STOP_ERRORS:
        train->stop_errors = gk_argument_integer(argument, 1, INT64_MAX);
        break;
    }
}

static void take_flag(void *context, int key, gk_argument argument) {
    parser *parse = context;
    gk_train_flags *flags = &parse->flags;
    if (key >= KEY_STEP) {
        parse->sgd_flag = argument.flag;
        take_sgd_flag(&flags->train, (sgd_key)key, argument);
        return;
    }
    switch ((flag_key)key) {
    case KEY_C:
    case KEY_L2:
        take_penalty(parse, key, argument);
        break;
    case KEY_L1_RATIO:
        flags->train.l1_ratio = gk_argument_number(argument, -INFINITY) + 0.0;
        if (flags->train.l1_ratio < 0 || flags->train.l1_ratio > 1) {
            gk_fail_argument(argument, "a share from 0 to 1");
        }
        break;
    case KEY_CV:
        flags->folds = gk_argument_integer(argument, 2, MOST_FOLDS);
        break;
    case KEY_CV_GROUP:
        flags->cv_group = gk_argument_text(argument);
        parse->has_cv_flag = true;
        break;
    case KEY_CV_METRIC:
        flags->cv_metric =
            gk_argument_choice(argument, "log_loss|accuracy|balanced_accuracy|f1_macro|roc_auc");
        parse->has_cv_flag = true;
        break;
    case KEY_SOLVER:
        flags->train.solver = gk_argument_choice(argument, "auto|lbfgs|sgd|newton-cg");
        break;
    case KEY_MAX_ITER:
        flags->train.max_iterations = gk_argument_integer(argument, 0, INT64_MAX);
        break;
    case KEY_TOL:
        flags->train.tol = gk_argument_number(argument, 0);
        break;
    case KEY_NO_INTERCEPT:
        flags->train.intercept = false;
        break;
    case KEY_CLASS_WEIGHT:
        flags->train.balanced = gk_argument_choice(argument, "none|balanced") == 1;
        break;
    case KEY_INIT:
        flags->init = gk_argument_text(argument);
        break;
    case KEY_TEST:
        flags->test = gk_argument_text(argument);
        break;
    case KEY_TEST_LABELS:
        flags->test_labels = gk_argument_text(argument);
        break;
    case KEY_TEST_EVERY:
        flags->test_every = gk_argument_integer(argument, 1, INT64_MAX);
        break;
    case KEY_CHECKPOINT:
        flags->checkpoint = gk_argument_text(argument);
        break;
    case KEY_COEFFICIENTS:
        flags->coefficients = gk_argument_text(argument);
        break;
    }
}

static const gk_tool tool = {
    .name = "gk-lrtrain",
    .synopsis = "--label COL [OPTION]... [FILE]... > MODEL",
    .summary = "Fit a logistic regression to labelled rows, and write the model for gk-predict\n"
               "and gk-eval.\n",
    .examples = "  gk-lrtrain --label segment --ignore name customers.csv > segments.gk\n"
                "  gk-lrtrain -C auto -l churned --categorical auto train.csv > churn.gk\n"
                "  gk-lrtrain -v --labels y.npy --test x2.npy --test-labels y2.npy x.npy > m.gk\n"
                "  gk-lrtrain --solver sgd -f f32 --width 257 --label 1 class-*.f32 > m.gk\n",
    .shared_flags = GK_FLAGS_FEATURES | GK_FLAGS_RANKS | GK_FLAGS_ID | GK_FLAGS_LABEL |
                    GK_FLAGS_WEIGHT | GK_FLAGS_COMPUTE | GK_FLAGS_STRICT | GK_FLAGS_TEXT_OUT |
                    GK_FLAGS_PLOT | GK_FLAGS_DECISION,
    .flags = own_flags,
    .take_flag = take_flag,
};

static void check_standard_input(const gk_train_flags *flags) {
    const char *const others[] = {flags->init, flags->test, flags->test_labels,
                                  flags->shared.read.labels};
    size_t readers = gk_reads_standard_input(&flags->shared);
    for (size_t at = 0; at < sizeof others / sizeof *others; at++) {
        readers += others[at] && strcmp(others[at], "-") == 0;
    }
    if (readers > 1) {
        gk_fail_usage("only one input can come from standard input");
    }
}

static void refuse_mixing_with_model(const gk_train_flags *flags, gk_argument output) {
    if (output.text && gk_output_is_standard(output.text) &&
        gk_output_is_standard(flags->shared.output)) {
        gk_fail_usage("%s and the model cannot both go to standard output; see -o", output.flag);
    }
}

static void check_files(const gk_train_flags *flags) {
    const gk_options *shared = &flags->shared;
    if (flags->checkpoint && gk_output_is_standard(flags->checkpoint)) {
        gk_fail_usage("--checkpoint needs a file");
    }
    refuse_mixing_with_model(flags, (gk_argument){"--coefficients", flags->coefficients});
    refuse_mixing_with_model(flags, (gk_argument){"--report", shared->report});
    gk_check_output_flag(shared, (gk_argument){"--checkpoint", flags->checkpoint});
    gk_check_output_flag(shared, (gk_argument){"--coefficients", flags->coefficients});
    gk_check_start_flag((gk_argument){"--init", flags->init}, (const char *[]){"--output", NULL});
    gk_check_input_flag((gk_argument){"--test", flags->test});
    gk_check_input_flag((gk_argument){"--test-labels", flags->test_labels});
}

static void check_solver(const gk_train_flags *flags) {
    const gk_train_options *train = &flags->train;
    if (train->l1_ratio > 0 &&
        (train->solver == GK_SOLVER_LBFGS || train->solver == GK_SOLVER_SGD)) {
        gk_fail_usage("--l1-ratio needs --solver auto or newton-cg");
    }
}

gk_train_flags gk_parse_train_flags(int argc, char **argv) {
    parser parse = {
        .flags.train = {.l2 = 1, .intercept = true, .max_iterations = SIZE_MAX, .tol = -1}};
    take_c_values(&parse.flags, (gk_argument){"-C", "1"});
    gk_options shared = gk_parse_options(&tool, &parse, argc, argv);
    gk_train_flags flags = parse.flags;
    flags.shared = shared;
    flags.shared.read.mapping = GK_MAP_ALWAYS;
    flags.train.seed = shared.seed;
    bool is_sgd = flags.train.solver == GK_SOLVER_SGD;
    if (!shared.read.label && !shared.read.labels) {
        flags.shared.read.label = "label";
    }
    if (parse.sgd_flag && !is_sgd) {
        gk_fail_usage("%s needs --solver sgd", parse.sgd_flag);
    }
    if (!flags.test && (flags.test_labels || flags.test_every)) {
        gk_fail_usage("%s needs --test", flags.test_labels ? "--test-labels" : "--test-every");
    }
    if (flags.test && shared.read.labels && !flags.test_labels) {
        gk_fail_usage("with --labels, --test needs --test-labels");
    }
    if (flags.test_every == 0) {
        flags.test_every = is_sgd || shared.plot ? 1 : 10;
    }
    if (flags.folds == 0 && (flags.c_count != 1 || parse.has_cv_flag)) {
        flags.folds = USUAL_FOLDS;
    }
    gk_require_probability_threshold(&shared);
    check_solver(&flags);
    check_standard_input(&flags);
    check_files(&flags);
    if (flags.test && !shared.verbose && !shared.report && !shared.plot) {
        gk_warn("--test shows its figures only under -v or in a --report or a --plot");
    }
    if (flags.folds > 0 && flags.c_count == 1 && !shared.verbose && !shared.report) {
        gk_warn("with one C, cross-validation shows its figures only under -v or in a --report");
    }
    return flags;
}
