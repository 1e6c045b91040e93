// How well probabilities match true classes. No result depends on the order of the rows.
#ifndef GK_ALGO_METRICS_PROBABILITY_METRICS_H
#define GK_ALGO_METRICS_PROBABILITY_METRICS_H

#include "rows/exact_sum.h"

#include <stdint.h>

// A class that has no column has probability 0 in every row.
typedef struct {
    const double *values; // rows * columns, each from 0 to 1
    size_t rows;
    size_t columns;
    size_t class_count;
    const uint32_t *class_of_column; // all different
    const uint32_t *class_of_row;    // the truth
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

typedef struct {
    // The Mann-Whitney statistic (Hanley and McNeil, 1982), with a tie counting half. It is NaN
    // unless at least two classes have true rows.
    double roc_auc;
    // The precision at each threshold, weighted by the gain in recall there, without interpolation.
    double average_precision;
} gk_ranking_metrics;

// With two classes, the second is the positive one. With more, each class that has true rows is
// scored against the rest, and the scores are averaged.
gk_ranking_metrics gk_score_ranking(const gk_class_probabilities *all);

enum { GK_ROC_RESOLUTION = 256, GK_MOST_ROC_POINTS = 2 * GK_ROC_RESOLUTION + 2 };

// Runs from (0, 0) to (1, 1) through points of the true curve. Those that are left out lie within
// 1 / GK_ROC_RESOLUTION of one that is kept.
typedef struct {
    size_t positive; // the class
    double area;     // under the true curve
    size_t count;
    float false_rates[GK_MOST_ROC_POINTS];
    float true_rates[GK_MOST_ROC_POINTS];
} gk_roc_curve;

// As gk_score_ranking, and gives the ROC curve of each class that was scored, for the caller to
// free. There are none if roc_auc is NaN.
gk_ranking_metrics gk_trace_ranking(const gk_class_probabilities *all, gk_roc_curve **curves,
                                    size_t *curve_count);

// One class against the rest, from the highest probability down. Zero it to start.
typedef struct {
    uint64_t positives;
    uint64_t negatives;
    __extension__ unsigned __int128 doubled_misorders; // pairs with the negative first; a tie is 1
    long double precision_sum;
} gk_ranking_curve;

// Adds the rows that share the next lower probability.
void gk_ranking_curve_add(gk_ranking_curve *curve, uint64_t positives, uint64_t negatives);
gk_ranking_metrics gk_ranking_curve_metrics(const gk_ranking_curve *curve);

#endif
