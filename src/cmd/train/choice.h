// gk-lrtrain's cross-validation: its folds, its messages and its part of the report.
#ifndef GK_CMD_TRAIN_CHOICE_H
#define GK_CMD_TRAIN_CHOICE_H

#include "algo/train/cross_validation/cross_validation.h"
#include "cmd/train/flags.h"
#include "io/json.h"
#include "table/table.h"

typedef struct {
    gk_cross_validation job;
    const gk_candidate *best;
} gk_choice;

extern const char *const gk_cv_metric_names[GK_CV_METRICS];

// The input is the table's, which was read with --cv-group as its one text column if that was
// given. Ends the process if the rows cannot be split so, or if no candidate can be chosen.
gk_choice gk_choose_penalty(const gk_train_flags *flags, const gk_table *table,
                            const gk_train_input *input, gk_device *device);

void gk_write_choice(const gk_choice *choice, gk_json *json);

#endif
