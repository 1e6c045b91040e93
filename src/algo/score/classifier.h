// Applies a logistic model to rows, on whichever device suits the job.
#ifndef GK_ALGO_SCORE_CLASSIFIER_H
#define GK_ALGO_SCORE_CLASSIFIER_H

#include "algo/score/scoring_totals.h"
#include "model/model.h"
#include "rows/rows.h"
#include "rows/sparse/sparse_rows.h"

#include <stdint.h>

typedef struct gk_classifier gk_classifier;

// The caller's arrays, each with entries for every row.
typedef struct {
    size_t top;            // from 1 to the number of classes
    uint32_t *classes;     // the `top` likeliest, in order of score; a tie goes to the earlier
    double *confidences;   // their probabilities
    double *probabilities; // of every class; may be NULL
    double *scores;        // the gk_score_count logits behind those; may be NULL
} gk_predictions;

// The model must outlive the classifier, and stay as it is. With no request it runs on the CPU,
// whatever GK_KERNEL says.
gk_classifier *gk_classifier_open(const gk_model *model, const gk_device_request *request);
void gk_classifier_close(gk_classifier *classifier);

// Takes any number of unscaled rows. If a score overflows it returns false, with the first such row
// and the feature that has most to do with it.
bool gk_classify(gk_classifier *classifier, const gk_rows *stored,
                 const gk_predictions *predictions, size_t *row, size_t *column);

// What gk_classify makes of `count` rows of scores, which are `pitch` apart. Returns the first row
// with a score that is not finite, or SIZE_MAX.
size_t gk_predict_from_scores(const double *scores, size_t pitch, size_t count, size_t classes,
                              const gk_predictions *predictions);

// Whether the plain reference code gives this row the same predictions. Any thread may call it.
bool gk_classifier_agrees(const gk_classifier *classifier, const gk_rows *stored,
                          const gk_predictions *predictions, size_t row);

// The same for sparse rows.
bool gk_classifier_agrees_sparse(const gk_classifier *classifier, const gk_sparse_rows *stored,
                                 const gk_predictions *predictions, size_t row);

// Classifies `count` rows from `first`: of `sparse`, or of `dense` if that is NULL. *row counts
// from `first`. Only the CPU scores sparse rows, so a classifier that is given any must not have
// been asked to use a GPU, nor be given dense rows too.
bool gk_classify_part(gk_classifier *classifier, const gk_rows *dense, const gk_sparse_rows *sparse,
                      size_t first, size_t count, const gk_predictions *predictions, size_t *row,
                      size_t *column);

gk_scoring_totals gk_classifier_totals(const gk_classifier *classifier);

#endif
