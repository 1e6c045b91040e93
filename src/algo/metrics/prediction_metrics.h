// How well predictions match true classes, in a table whose answers are numbered as its classes.
// A class's score whose denominator is 0 counts as 0.
#ifndef GK_ALGO_METRICS_PREDICTION_METRICS_H
#define GK_ALGO_METRICS_PREDICTION_METRICS_H

#include "algo/metrics/contingency.h"

typedef struct {
    double precision;
    double recall;
    double f1;
} gk_class_scores;

// All are NaN for a table of no rows.
typedef struct {
    double accuracy;
    double balanced_accuracy; // the mean recall of the classes that have true rows
    gk_class_scores macro;    // the means over the classes that are true or predicted
    double mcc;               // Matthews (1975), for any number of classes as in Gorodkin (2004)
} gk_prediction_metrics;

gk_prediction_metrics gk_score_predictions(const gk_contingency *table);

// One for each class. Release them with free().
gk_class_scores *gk_score_classes(const gk_contingency *table);

#endif
