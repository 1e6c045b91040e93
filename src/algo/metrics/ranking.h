// How well a score puts the rows of one class, the positive one, above all the others. No result
// depends on the order of the rows.
#ifndef GK_ALGO_METRICS_RANKING_H
#define GK_ALGO_METRICS_RANKING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    size_t rows;
    const uint32_t *class_of_row; // the truth
    size_t positive;
    double (*score)(const void *context, size_t row); // never NaN
    const void *context;
} gk_scored_rows;

typedef struct {
    uint64_t *keys; // the positive rows' scores in rising order, and then the other rows'
    uint64_t positives;
    uint64_t negatives;
} gk_ranking;

gk_ranking gk_ranking_of(const gk_scored_rows *scored);
void gk_ranking_release(gk_ranking *ranking);

// The rows that are flagged when every score of at least `threshold` is. Zero it to flag none.
typedef struct {
    double threshold;
    uint64_t true_positives;
    uint64_t false_positives;
} gk_operating_point;

// Moves to the next lower score. Returns false if every row is flagged already.
bool gk_lower_threshold(const gk_ranking *ranking, gk_operating_point *point);

typedef struct {
    // The Mann-Whitney statistic (Hanley and McNeil, 1982), with a tie counting half. It is NaN
    // unless there are both positive and negative rows.
    long double roc_auc;
    // The precision at each threshold, weighted by the gain in recall there, without interpolation.
    long double average_precision;
} gk_ranking_metrics;

// The sums behind those, from the highest threshold down. Zero it to start.
typedef struct {
    gk_operating_point last;
    __extension__ unsigned __int128 doubled_misorders; // pairs with the negative first; a tie is 1
    long double precision_sum;
} gk_ranking_sums;

void gk_ranking_sums_add(gk_ranking_sums *sums, gk_operating_point point);
gk_ranking_metrics gk_ranking_sums_finish(const gk_ranking_sums *sums);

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

// Also traces the ROC curve, unless `curve` is NULL.
gk_ranking_metrics gk_score_ranking(const gk_scored_rows *scored, gk_roc_curve *curve);

#endif
