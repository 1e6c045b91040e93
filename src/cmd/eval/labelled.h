// Reads each row's true class and its answer, a prediction or a cluster. Only probabilities and
// --internal need memory that grows with the number of rows.
#ifndef GK_CMD_EVAL_LABELLED_H
#define GK_CMD_EVAL_LABELLED_H

#include "algo/metrics/contingency.h"
#include "cmd/eval/columns.h"
#include "cmd/eval/probabilities.h"
#include "table/columns/strings/classes.h"

// Must not move while it is open.
typedef struct {
    gk_scorer *scorer; // NULL when a column holds the answers
    gk_eval_columns columns;
    unsigned input; // what the columns or the model can give, as GK_EVAL_ bits

    // After gk_labelled_read. With predictions, both hold the same classes.
    gk_classes classes;
    gk_classes answers;
    gk_contingency table;
    uint64_t skipped;
    uint64_t unanswered; // skipped rows that have a label
    size_t features;
    gk_probability_store probabilities;

    // For --internal: the table, and the answer of each of its `rows` or GK_NO_SYMBOL.
    gk_table *whole;
    gk_symbol *row_answers;

    gk_symbols class_symbols;
    gk_symbols cluster_symbols;
    const char **predicted_names; // that the probabilities' `known` indexes, without a model
    gk_symbol *model_symbols;     // of the model's classes or clusters, once they have occurred
    gk_pair_counts counts;        // by symbol
} gk_labelled;

// Finds the columns, and sets `input`. `scorer` may be NULL.
void gk_labelled_open(gk_labelled *labelled, const gk_eval_flags *flags, gk_scorer *scorer);

// Takes probabilities out of `input` if they are not kept, or if the p_ columns hold something
// else.
void gk_labelled_read(gk_labelled *labelled, bool keeps_probabilities);
void gk_labelled_close(gk_labelled *labelled);

// Those that are true or predicted and, where probabilities were kept, those that have one.
gk_class_names gk_labelled_classes(const gk_labelled *labelled);

// Which of `classes` has this name from gk_labelled_classes; GK_NONE if no row has or is given it.
size_t gk_tabulated_class(const gk_labelled *labelled, const char *name);

// The pairs are of true and predicted classes, numbered as in the probabilities.
void gk_labelled_replace_predictions(gk_labelled *labelled, const gk_pair_counts *counts);

#endif
