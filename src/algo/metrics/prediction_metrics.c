// Means are taken in extended precision and rounded once, so that a gate at exactly 0.9 holds.
#include "algo/metrics/prediction_metrics.h"

#include "common/memory.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    long double precision;
    long double recall;
    long double f1;
} wide_scores;

static long double share(uint64_t part, uint64_t whole) {
    return whole > 0 ? (long double)part / (long double)whole : 0;
}

static uint64_t *correct_by_class(const gk_contingency *table) {
    uint64_t *correct = gk_alloc_zeroed(table->class_count, sizeof *correct);
    for (size_t i = 0; i < table->cell_count; i++) {
        if (table->cells[i].first == table->cells[i].second) {
            correct[table->cells[i].first] = table->cells[i].count;
        }
    }
    return correct;
}

static wide_scores score_class(const gk_contingency *table, size_t index, uint64_t correct) {
    uint64_t actual = table->class_rows[index];
    uint64_t predicted = table->answer_rows[index];
    return (wide_scores){share(correct, predicted), share(correct, actual),
                         2 * share(correct, actual + predicted)};
}

static gk_class_scores mean_of(wide_scores sum, size_t count) {
    return (gk_class_scores){(double)(sum.precision / count), (double)(sum.recall / count),
                             (double)(sum.f1 / count)};
}

gk_class_scores *gk_score_classes(const gk_contingency *table) {
    uint64_t *correct = correct_by_class(table);
    gk_class_scores *scores = gk_alloc(table->class_count, sizeof *scores);
    for (size_t i = 0; i < table->class_count; i++) {
        scores[i] = mean_of(score_class(table, i, correct[i]), 1);
    }
    free(correct);
    return scores;
}

static double matthews_correlation(const gk_contingency *table, uint64_t correct) {
    gk_wide_count covariance = (gk_wide_count)correct * table->rows;
    for (size_t i = 0; i < table->class_count; i++) {
        covariance -= (gk_wide_count)table->class_rows[i] * table->answer_rows[i];
    }
    gk_wide_count all = (gk_wide_count)table->rows * table->rows;
    long double variances =
        (long double)(all - gk_margin_squares(table->class_rows, table->class_count)) *
        (long double)(all - gk_margin_squares(table->answer_rows, table->answer_count));
    return variances > 0 ? (double)((long double)covariance / sqrtl(variances)) : 0;
}

gk_prediction_metrics gk_score_predictions(const gk_contingency *table) {
    if (table->rows == 0) {
        return (gk_prediction_metrics){NAN, NAN, {NAN, NAN, NAN}, NAN};
    }
    uint64_t *correct = correct_by_class(table);
    uint64_t all_correct = 0;
    size_t present = 0;
    wide_scores sum = {0, 0, 0};
    for (size_t i = 0; i < table->class_count; i++) {
        wide_scores scores = score_class(table, i, correct[i]);
        sum.precision += scores.precision;
        sum.recall += scores.recall;
        sum.f1 += scores.f1;
        all_correct += correct[i];
        present += table->class_rows[i] > 0 || table->answer_rows[i] > 0;
    }
    free(correct);
    return (gk_prediction_metrics){
        .accuracy = (double)all_correct / (double)table->rows,
        .balanced_accuracy =
            mean_of(sum, gk_margin_used(table->class_rows, table->class_count)).recall,
        .macro = mean_of(sum, present),
        .mcc = matthews_correlation(table, all_correct),
    };
}
