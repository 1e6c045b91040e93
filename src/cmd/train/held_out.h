// Labelled rows that a classifier is scored on again and again while it is trained.
#ifndef GK_CMD_TRAIN_HELD_OUT_H
#define GK_CMD_TRAIN_HELD_OUT_H

#include "model/model.h"
#include "table/options.h"

typedef struct gk_held_out gk_held_out;

// The same figures that gk-eval --model would give.
typedef struct {
    double log_loss;
    double accuracy;
    double top5_accuracy;
} gk_held_out_scores;

// Reads the whole file as the training rows were read, but by the model's schema. `labels` is a
// file of its classes, or NULL for the model's label column. The model's weights are not looked at.
gk_held_out *gk_held_out_open(const gk_read_options *training, const gk_model *model,
                              const char *path, const char *labels);

// Scores on the CPU. The model must have the schema and classes that it had when the file was read.
gk_held_out_scores gk_held_out_score(gk_held_out *held_out, const gk_model *model);

void gk_held_out_close(gk_held_out *held_out);

#endif
