// How well probabilities match true classes. No result depends on the order of the rows.
#ifndef GK_ALGO_METRICS_PROBABILITY_METRICS_H
#define GK_ALGO_METRICS_PROBABILITY_METRICS_H

#include "algo/metrics/ranking.h"
#include "rows/exact_sum.h"

#include <stdint.h>

// A class that has no column has probability 0 in every row.
typedef struct {
    // rows * columns, each from 0 to 1. A value below 0 is the logarithm of a probability that is
    // too small for a double.
    const double *values;
    size_t rows;
    size_t columns;
    size_t class_count;
    const uint32_t *class_of_column; // all different
    const uint32_t *class_of_row;    // the truth

    // The one column holds any numbers instead, which are higher for whichever class is asked
    // about. They can only be ranked.
    bool are_scores;
} gk_class_probabilities;

// Zero it to start.
typedef struct {
    uint64_t rows;
    uint64_t in_top5;
    gk_total loss;
} gk_probability_tally;

void gk_tally_probabilities(gk_probability_tally *tally, const gk_class_probabilities *more);

// Both are NaN for no rows. Probabilities are clipped to [2^-52, 1 - 2^-52]. Among equal ones the
// later class ranks higher, as in scikit-learn, and a class with no column is never in the top 5.
double gk_log_loss(const gk_probability_tally *tally);
double gk_top5_accuracy(const gk_probability_tally *tally);

// Stands for all the classes, each against the rest, where a function takes one class.
#define GK_EVERY_CLASS SIZE_MAX

// Brier (1950): the mean squared difference between a class's probability and whether it is the
// row's true class. For every class it is the sum of theirs, halved if there are two.
double gk_brier_score(const gk_class_probabilities *all, size_t positive);

// One class's share of the table.
typedef struct {
    const gk_class_probabilities *table;
    size_t positive;
    size_t column; // SIZE_MAX if the class has none
} gk_class_column;

gk_class_column gk_class_column_of(const gk_class_probabilities *all, size_t positive);

// The class's probability, or the row's score, as a threshold is compared with it.
double gk_class_score(const gk_class_column *column, size_t row);

// The rows by gk_class_score. Rows whose probabilities round to the same number tie.
gk_ranking gk_rank_by_class_score(const gk_class_column *column);

// Probabilities that round to 1 or to 0 do not tie here. For every class, each that has true rows
// is scored against the rest, and the scores are averaged. Unless `curves` is NULL it gives the ROC
// curve of each class that was scored, for the caller to free; there are none if roc_auc is NaN.
gk_ranking_metrics gk_score_class_ranking(const gk_class_probabilities *all, size_t positive,
                                          gk_roc_curve **curves, size_t *curve_count);

#endif
