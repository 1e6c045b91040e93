// Keeps each scored row's probabilities, from a model or from p_CLASS columns, or its --score,
// until the classes are known and the rows can be ranked.
#ifndef GK_CMD_EVAL_PROBABILITIES_H
#define GK_CMD_EVAL_PROBABILITIES_H

#include "algo/metrics/probability_metrics.h"
#include "algo/score/classifier.h"
#include "runtime/region.h"
#include "table/columns/strings/classes.h"
#include "table/table.h"

// Zero it to start.
typedef struct {
    gk_texts column_names; // the class that each column is named for
    size_t *columns;       // in the input; NULL for a model's probabilities, or for --score
    size_t first_slot;     // of the reader's, which follow in order
    char *complaint;       // of the first bad cell, should the columns turn out to be probabilities

    size_t rows;
    gk_region values;
    gk_region labels; // a symbol for each row, and in the end its class

    // After gk_settle_probabilities.
    gk_class_probabilities table;
    gk_symbols spellings;
    gk_label_index known; // the model's classes or the predicted ones, which labels are matched to
    gk_classes classes;   // those that are true, are predicted or have a column
    uint32_t *class_of_column; // followed by the class of each symbol
    size_t only_class;         // that has a column, or GK_NONE
    bool exceeds_one;          // the sum of some row does, which would flatter log_loss

    gk_roc_curve *curves; // for a plot
    size_t curve_count;
} gk_probability_store;

// Looks for the columns that go with the predictions in `answer_column`. Their names begin with
// `prefix` and "p_".
void gk_find_probability_columns(gk_probability_store *store, const gk_reader *reader,
                                 size_t answer_column, const char *prefix);

// Has the reader keep their text. Call it before any row is read.
void gk_keep_probability_columns(gk_probability_store *store, gk_reader *reader);

// Sets the store up for --score instead. `name` is that of its column, or NULL.
void gk_expect_scores(gk_probability_store *store, const char *name);

// `labels` has a symbol for each of the table's `rows`, or GK_NO_SYMBOL for one to leave out.
// `predictions` are a model's, with their scores, or NULL to read the columns.
void gk_store_probabilities(gk_probability_store *store, const gk_table *table,
                            const gk_symbol *labels, const gk_predictions *predictions);

// `symbols` are the true and the predicted classes. Returns false if no column is named for one of
// them: a p_value is not a probability of the class "value".
bool gk_settle_probabilities(gk_probability_store *store, const gk_symbols *symbols);

void gk_probability_store_release(gk_probability_store *store);

#endif
