// gk-lrtrain's command line.
#ifndef GK_CMD_TRAIN_FLAGS_H
#define GK_CMD_TRAIN_FLAGS_H

#include "algo/train/cross_validation/fold_metrics.h"
#include "algo/train/options.h"
#include "cmd/cli/options.h"

typedef struct {
    gk_options shared;
    gk_train_options train;
    double *c_values; // of -C or --l2, rising and all different; there are none for "auto"
    size_t c_count;
    size_t folds; // 0 without cross-validation
    const char *cv_group;
    gk_cv_metric cv_metric;
    const char *init;
    const char *test;
    const char *test_labels;
    size_t test_every;
    const char *checkpoint;
    const char *coefficients;
} gk_train_flags;

// Does not return if the flags contradict each other.
gk_train_flags gk_parse_train_flags(int argc, char **argv);

#endif
