#include "cmd/eval/decision.h"

#include "common/error.h"

bool gk_has_threshold(const gk_eval_flags *flags, const gk_scorer *scorer) {
    return flags->shared.decision.has_threshold || (scorer && scorer->model.logistic.has_threshold);
}

static size_t known_positive(const gk_labelled *labelled, const gk_eval_flags *flags) {
    gk_class_names classes = gk_labelled_classes(labelled);
    const char *stored = labelled->scorer ? labelled->scorer->model.logistic.positive : NULL;
    if (flags->shared.decision.positive) {
        return gk_require_class(classes, "--positive", flags->shared.decision.positive);
    }
    if (stored) {
        return gk_find_class(classes, stored);
    }
    if ((labelled->input & GK_EVAL_RANKING) && labelled->probabilities.only_class != GK_NONE) {
        return labelled->probabilities.only_class;
    }
    return gk_conventional_positive(classes);
}

// Two classes' probabilities mirror each other, so roc_auc and brier are the same for both. A
// score says nothing of which class it is high for.
static bool depends_on_positive(gk_eval_metric metric, const gk_labelled *labelled) {
    if (!gk_metrics[metric].is_of_a_class) {
        return false;
    }
    if (labelled->columns.has_scores || (gk_metrics[metric].input & GK_EVAL_POSITIVE)) {
        return true;
    }
    return metric == GK_EVAL_AVERAGE_PRECISION && gk_labelled_classes(labelled).count == 2;
}

static void refuse_to_guess(const gk_labelled *labelled, const gk_eval_flags *flags) {
    gk_class_names classes = gk_labelled_classes(labelled);
    if (flags->shared.decision.has_threshold && !labelled->scorer) {
        gk_fail_without_positive(classes, "--threshold");
    }
    for (size_t at = 0; at < flags->gates.count; at++) {
        const gk_gate *gate = &flags->gates.items[at];
        if (!gate->class_name && depends_on_positive(gate->metric, labelled)) {
            gk_fail_without_positive(classes, gk_metrics[gate->metric].name);
        }
    }
    if (classes.count != 2 && (flags->score || flags->view == GK_SHOW_THRESHOLDS)) {
        gk_fail_without_positive(classes, flags->score ? "--score" : "--thresholds");
    }
}

static uint64_t true_rows(const gk_labelled *labelled, const char *name) {
    size_t at = gk_tabulated_class(labelled, name);
    return at == GK_NONE ? 0 : labelled->table.class_rows[at];
}

static const char *choose_positive(const gk_labelled *labelled, const gk_eval_flags *flags) {
    gk_class_names classes = gk_labelled_classes(labelled);
    size_t known = known_positive(labelled, flags);
    if (known != GK_NONE) {
        return classes.names[known];
    }
    refuse_to_guess(labelled, flags);
    bool is_shown = flags->shared.report ||
                    (flags->shared.plot && (labelled->input & GK_EVAL_RANKING)) ||
                    (flags->view != GK_SHOW_CONFUSION && flags->view != GK_SHOW_PER_CLASS);
    if (classes.count != 2 || !is_shown) {
        return NULL;
    }
    uint64_t first = true_rows(labelled, classes.names[0]);
    uint64_t second = true_rows(labelled, classes.names[1]);
    const char *rarer = classes.names[second <= first];
    gk_warn("taking %s, the %s class, as the positive one; --positive CLASS settles it",
            gk_quote(rarer).text, first == second ? "second" : "rarer");
    return rarer;
}

static size_t other_class(const gk_class_probabilities *table, size_t flagged) {
    if (table->columns == 2 && gk_class_column_of(table, flagged).column != GK_NONE) {
        return table->class_of_column[table->class_of_column[0] == flagged];
    }
    if (table->class_count != 2) {
        gk_fail(GK_EXIT_USAGE, "--threshold needs two classes, and there %s %zu",
                table->class_count == 1 ? "is only" : "are", table->class_count);
    }
    return !flagged;
}

static void apply_threshold(gk_labelled *labelled, const char *name, double threshold) {
    const gk_class_probabilities *table = &labelled->probabilities.table;
    size_t flagged = gk_require_class(gk_labelled_classes(labelled), "--positive", name);
    size_t other = other_class(table, flagged);
    gk_class_column column = gk_class_column_of(table, flagged);
    gk_pair_counts counts = {0};
    for (size_t row = 0; row < table->rows; row++) {
        size_t predicted = gk_class_score(&column, row) >= threshold ? flagged : other;
        gk_pair_counts_add(&counts, table->class_of_row[row], (uint32_t)predicted, 1);
    }
    gk_labelled_replace_predictions(labelled, &counts);
    gk_pair_counts_release(&counts);
}

gk_decision gk_decide(gk_labelled *labelled, const gk_eval_flags *flags) {
    gk_decision decision = {0};
    bool has_classes = labelled->input & (GK_EVAL_PREDICTIONS | GK_EVAL_RANKING);
    if (!has_classes || labelled->table.rows == 0) {
        return decision;
    }
    decision.positive = choose_positive(labelled, flags);
    decision.has_threshold = gk_has_threshold(flags, labelled->scorer);
    if (decision.has_threshold) {
        const gk_model *model = labelled->scorer ? &labelled->scorer->model : NULL;
        decision.threshold = model ? model->logistic.threshold : flags->shared.decision.threshold;
        apply_threshold(labelled, model ? model->logistic.positive : decision.positive,
                        decision.threshold);
    }
    return decision;
}
