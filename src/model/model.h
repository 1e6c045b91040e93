// A model: everything needed to score a raw row. Equal models are written as equal bytes.
#ifndef GK_MODEL_MODEL_H
#define GK_MODEL_MODEL_H

#include "common/choices.h"
#include "io/output.h"
#include "kernels/softmax.h"
#include "table/columns/schema.h"
#include "table/columns/strings/labels.h"

typedef enum { GK_MODEL_KMEANS, GK_MODEL_LOGISTIC } gk_model_kind;

typedef struct {
    gk_model_kind kind;

    // Every kind has these: how a row becomes features, and how those are scaled.
    gk_schema schema;
    gk_scale scaling;
    double *shift; // NULL, like `scale`, under GK_SCALE_NONE
    double *scale;

    struct {
        bool cosine;
        size_t k;
        double *centroids; // scaled
    } kmeans;

    // A score starts at the intercept, and fma adds weight * (scaled value - centre) for each
    // feature in turn. The centre keeps a column with a large offset from cancelling the rest.
    struct {
        size_t class_count; // at least 2
        char **classes;
        double *centre;
        double *weights; // for each of gk_score_count scores: the features', then the intercept

        // These are for two classes.
        const char *positive; // one of `classes`, or NULL if none was named
        bool has_threshold;
        double threshold; // the least probability at which the positive class is predicted
    } logistic;
} gk_model;

// Leaves the output open.
void gk_model_write(gk_output *output, const gk_model *model);

// "-" is standard input. A file that is not a whole, valid model is exit 3.
gk_model gk_model_read(const char *path);

// For a model from gk_model_read.
void gk_model_release(gk_model *model);

// For finding a label among the classes of a logistic model, which must outlive the index.
gk_label_index gk_model_classes(const gk_model *model);

#endif
