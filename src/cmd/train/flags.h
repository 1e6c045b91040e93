// gk-lrtrain's command line.
#ifndef GK_CMD_TRAIN_FLAGS_H
#define GK_CMD_TRAIN_FLAGS_H

#include "algo/train/options.h"
#include "cmd/cli/options.h"
#include "model/positive.h"

typedef struct {
    gk_options shared;
    gk_train_options train;
    const char *init;
    const char *test;
    const char *test_labels;
    size_t test_every;
    const char *checkpoint;
    const char *coefficients;
    gk_decision_flags decision;
} gk_train_flags;

// Does not return if the flags contradict each other.
gk_train_flags gk_parse_train_flags(int argc, char **argv);

#endif
