#include "algo/train/cross_validation/fold_metrics.h"

#include "algo/metrics/probability_metrics.h"
#include "algo/score/classifier.h"
#include "common/memory.h"
#include "kernels/design.h"
#include "rows/row_access.h"
#include "rows/spread.h"

#include <stdlib.h>
#include <string.h>

enum { BATCH_PROBABILITIES = 1 << 20 };

// Sums of weights, for one class.
typedef struct {
    double true_rows;
    double predicted_rows;
    double right_rows;
    double loss;
} class_sums;

typedef struct {
    const gk_logreg_problem *held_out;
    const double *scores; // may be NULL
    class_sums *sums;

    // The rows to rank, if any are.
    double *probabilities;
    uint32_t *labels;
    size_t ranked;
} scoring;

static void add_batch(scoring *job, const gk_predictions *predictions, size_t first, size_t count) {
    const double least_probability = 0x1p-52;
    size_t classes = job->held_out->classes;
    for (size_t at = 0; at < count; at++) {
        uint32_t label = job->held_out->labels[first + at];
        double weight = gk_logreg_weight(job->held_out, first + at);
        const double *probabilities = predictions->probabilities + at * classes;
        job->sums[label].true_rows += weight;
        job->sums[predictions->classes[at]].predicted_rows += weight;
        job->sums[label].right_rows += predictions->classes[at] == label ? weight : 0;
        job->sums[label].loss -= weight * log(fmax(probabilities[label], least_probability));
        if (job->labels && weight > 0) {
            memcpy(job->probabilities + job->ranked * classes, probabilities,
                   classes * sizeof(double));
            job->labels[job->ranked++] = label;
        }
    }
}

static bool add_all_rows(scoring *job, const gk_model *model) {
    const gk_logreg_problem *rows = job->held_out;
    size_t limit = BATCH_PROBABILITIES / rows->classes + 1;
    gk_predictions predictions = {1, gk_alloc(limit, sizeof(uint32_t)),
                                  gk_alloc(limit, sizeof(double)),
                                  gk_alloc(limit, rows->classes * sizeof(double)), NULL};
    gk_classifier *classifier = job->scores ? NULL : gk_classifier_open(model, NULL);
    size_t lanes = gk_lanes_for(gk_score_count(rows->classes));
    bool is_finite = true;
    for (size_t first = 0; is_finite && first < rows->rows.count; first += limit) {
        size_t count = gk_least(limit, rows->rows.count - first);
        size_t row = 0;
        size_t column = 0;
        is_finite = job->scores ? gk_predict_from_scores(job->scores + first * lanes, lanes, count,
                                                         rows->classes, &predictions) == SIZE_MAX
                                : gk_classify_part(classifier, &rows->rows, rows->sparse, first,
                                                   count, &predictions, &row, &column);
        add_batch(job, &predictions, first, is_finite ? count : 0);
    }
    if (classifier) {
        gk_classifier_close(classifier);
    }
    free(predictions.classes);
    free(predictions.confidences);
    free(predictions.probabilities);
    return is_finite;
}

static double roc_auc_of(scoring *job) {
    size_t classes = job->held_out->classes;
    if (job->held_out->rows.spread) {
        size_t own = job->ranked;
        double *probabilities =
            gk_join_everywhere(job->probabilities, own, classes * sizeof(double), &job->ranked);
        uint32_t *labels = gk_join_everywhere(job->labels, own, sizeof(uint32_t), &job->ranked);
        gk_free_big(job->probabilities);
        gk_free_big(job->labels);
        job->probabilities = probabilities;
        job->labels = labels;
    }
    uint32_t *columns = gk_alloc(classes, sizeof *columns);
    for (size_t label = 0; label < classes; label++) {
        columns[label] = (uint32_t)label;
    }
    gk_class_probabilities all = {job->probabilities, job->ranked, classes, classes, columns,
                                  job->labels,        false};
    double area =
        (double)gk_score_class_ranking(&all, classes == 2 ? 1 : GK_EVERY_CLASS, NULL, NULL).roc_auc;
    free(columns);
    return area;
}

static void average_classes(const class_sums *sums, size_t classes, double *metrics) {
    double totals[GK_CV_ROC_AUC] = {0};
    double weight = 0;
    double true_classes = 0;
    double used_classes = 0;
    for (const class_sums *own = sums; own < sums + classes; own++) {
        double either = own->true_rows + own->predicted_rows;
        weight += own->true_rows;
        true_classes += own->true_rows > 0;
        used_classes += either > 0;
        totals[GK_CV_LOG_LOSS] += own->loss;
        totals[GK_CV_ACCURACY] += own->right_rows;
        totals[GK_CV_BALANCED_ACCURACY] +=
            own->true_rows > 0 ? own->right_rows / own->true_rows : 0;
        totals[GK_CV_F1_MACRO] += either > 0 ? 2 * own->right_rows / either : 0;
    }
    metrics[GK_CV_LOG_LOSS] = totals[GK_CV_LOG_LOSS] / weight;
    metrics[GK_CV_ACCURACY] = totals[GK_CV_ACCURACY] / weight;
    metrics[GK_CV_BALANCED_ACCURACY] = totals[GK_CV_BALANCED_ACCURACY] / true_classes;
    metrics[GK_CV_F1_MACRO] = totals[GK_CV_F1_MACRO] / used_classes;
}

void gk_score_fold(const gk_model *model, const gk_logreg_problem *held_out, const double *scores,
                   bool ranks_rows, double metrics[GK_CV_METRICS]) {
    size_t classes = held_out->classes;
    scoring job = {held_out, scores, .sums = gk_alloc_zeroed(classes, sizeof(class_sums))};
    if (ranks_rows) {
        job.probabilities = gk_alloc_big(held_out->rows.count, classes * sizeof(double));
        job.labels = gk_alloc_big(held_out->rows.count, sizeof(uint32_t));
    }
    for (size_t metric = 0; metric < GK_CV_METRICS; metric++) {
        metrics[metric] = NAN;
    }
    if (!gk_any_across(held_out->rows.spread, !add_all_rows(&job, model))) {
        gk_reduce_across(held_out->rows.spread, job.sums,
                         classes * sizeof(class_sums) / sizeof(double), GK_ADD_NUMBERS);
        average_classes(job.sums, classes, metrics);
        metrics[GK_CV_ROC_AUC] = ranks_rows ? roc_auc_of(&job) : NAN;
    }
    free(job.sums);
    gk_free_big(job.probabilities);
    gk_free_big(job.labels);
}
