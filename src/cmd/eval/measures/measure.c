#include "cmd/eval/measures/measure.h"

#include "algo/metrics/cluster_metrics.h"
#include "algo/metrics/prediction_metrics.h"
#include "cmd/eval/measures/internal.h"
#include "common/error.h"

#include <stdlib.h>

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

static void measure_predictions(const gk_contingency *table, double *values) {
    gk_prediction_metrics scores = gk_score_predictions(table);
    values[GK_EVAL_ACCURACY] = scores.accuracy;
    values[GK_EVAL_BALANCED_ACCURACY] = scores.balanced_accuracy;
    values[GK_EVAL_PRECISION_MACRO] = scores.macro.precision;
    values[GK_EVAL_RECALL_MACRO] = scores.macro.recall;
    values[GK_EVAL_F1_MACRO] = scores.macro.f1;
    values[GK_EVAL_MCC] = scores.mcc;
}

// A class that is neither true nor predicted, as one of a model's may be, scores 0.
static void measure_predicted_class(const gk_labelled *labelled, const char *name, double *values) {
    size_t at = gk_tabulated_class(labelled, name);
    gk_class_scores *all = gk_score_classes(&labelled->table);
    gk_class_scores scores = at == GK_NONE ? (gk_class_scores){0} : all[at];
    values[GK_EVAL_PRECISION] = scores.precision;
    values[GK_EVAL_RECALL] = scores.recall;
    values[GK_EVAL_F1] = scores.f1;
    free(all);
}

// `name` is NULL for the means over the classes.
static void measure_ranked_class(gk_labelled *labelled, const char *name, bool keeps_curves,
                                 double *values) {
    gk_probability_store *store = &labelled->probabilities;
    size_t at = name ? gk_find_class(gk_labelled_classes(labelled), name) : GK_EVERY_CLASS;
    gk_ranking_metrics ranking = gk_score_class_ranking(
        &store->table, at, keeps_curves ? &store->curves : NULL, &store->curve_count);
    values[GK_EVAL_ROC_AUC] = (double)ranking.roc_auc;
    values[GK_EVAL_AVERAGE_PRECISION] = (double)ranking.average_precision;
    if (labelled->input & GK_EVAL_PROBABILITIES) {
        values[GK_EVAL_BRIER] = gk_brier_score(&store->table, at);
    }
}

static void measure_probabilities(const gk_probability_store *store, double *values) {
    gk_probability_tally tally = {0};
    gk_tally_probabilities(&tally, &store->table);
    values[GK_EVAL_LOG_LOSS] = store->exceeds_one ? NAN : gk_log_loss(&tally);
    values[GK_EVAL_TOP5_ACCURACY] = gk_top5_accuracy(&tally);
}

static double measure_gate(gk_labelled *labelled, const gk_gate *gate) {
    if (labelled->table.rows == 0) {
        return NAN;
    }
    gk_class_names classes = gk_labelled_classes(labelled);
    const char *name =
        classes.names[gk_require_class(classes, gate->argument.flag, gate->class_name)];
    double values[GK_EVAL_METRIC_COUNT] = {0};
    if (gk_metrics[gate->metric].input & GK_EVAL_POSITIVE) {
        measure_predicted_class(labelled, name, values);
    } else {
        measure_ranked_class(labelled, name, false, values);
    }
    return values[gate->metric];
}

gk_metric_list gk_measure_labelled(gk_labelled *labelled, gk_eval_flags *flags,
                                   const char *positive) {
    const gk_contingency *table = &labelled->table;
    gk_metric_list metrics =
        gk_metric_list_of(labelled->input, table->rows, labelled->skipped, labelled->unanswered);
    double *values = metrics.values;
    if ((labelled->input & GK_EVAL_PREDICTIONS) && flags->view != GK_SHOW_CONFUSION &&
        flags->view != GK_SHOW_THRESHOLDS) {
        warn_of_absent_classes(labelled, table->answer_rows, "predicted", "precision");
        warn_of_absent_classes(labelled, table->class_rows, "the true class", "recall");
    }
    if (labelled->input & GK_EVAL_PREDICTIONS) {
        measure_predictions(table, values);
    }
    if ((labelled->input & GK_EVAL_PREDICTIONS) && positive) {
        metrics.input |= GK_EVAL_POSITIVE;
        measure_predicted_class(labelled, positive, values);
    }
    if (labelled->input & GK_EVAL_CLUSTERS) {
        values[GK_EVAL_PURITY] = gk_purity(table);
        values[GK_EVAL_ARI] = gk_adjusted_rand_index(table);
        values[GK_EVAL_NMI] = gk_normalized_mutual_information(table);
    }
    if (labelled->input & GK_EVAL_PROBABILITIES) {
        measure_probabilities(&labelled->probabilities, values);
    }
    if (labelled->input & GK_EVAL_RANKING) {
        measure_ranked_class(labelled, positive, flags->shared.plot != NULL, values);
        if (isnan(values[GK_EVAL_ROC_AUC]) && table->rows > 0) {
            gk_warn("%s, so roc_auc is undefined",
                    gk_margin_used(table->class_rows, table->class_count) == 1
                        ? "every row has the same true class"
                        : "no row is of the positive class");
        }
    }
    if (labelled->input & GK_EVAL_INTERNAL) {
        gk_measure_internal(labelled, &flags->shared, &metrics);
    }
    for (size_t at = 0; at < flags->gates.count; at++) {
        gk_gate *gate = &flags->gates.items[at];
        gate->value = gate->class_name ? measure_gate(labelled, gate) : NAN;
    }
    return metrics;
}
