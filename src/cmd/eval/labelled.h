// Reads each row's true class and its answer, a prediction or a cluster, in memory that does not
// grow with the number of rows.
#ifndef GK_CMD_EVAL_LABELLED_H
#define GK_CMD_EVAL_LABELLED_H

#include "algo/classes.h"
#include "algo/contingency.h"
#include "cmd/options.h"
#include "common/table/table.h"

// Must not move while it is open.
typedef struct {
    unsigned
        input; // GK_EVAL_PREDICTIONS, GK_EVAL_CLUSTERS, or both when the column's name is no guide
    const char *label_name;

    // After gk_labelled_read. With predictions, both hold the same classes.
    gk_classes classes;
    gk_classes answers;
    gk_contingency table;
    uint64_t skipped;

    gk_reader *reader;
    gk_text_column columns[2];
    gk_symbols class_symbols;
    gk_symbols cluster_symbols;
} gk_labelled;

// Finds the columns, and sets `input` and `label_name`. `predicted` may be NULL.
void gk_labelled_open(gk_labelled *labelled, const gk_options *options, const char *predicted);
void gk_labelled_read(gk_labelled *labelled);
void gk_labelled_close(gk_labelled *labelled);

#endif
