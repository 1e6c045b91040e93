// Keeps each scored row's probabilities, from a model or from p_CLASS columns, until the classes
// are known and the rows can be ranked.
#ifndef GK_CMD_EVAL_PROBABILITIES_H
#define GK_CMD_EVAL_PROBABILITIES_H

#include "algo/metrics/probability_metrics.h"
#include "cmd/eval/metric_list.h"
#include "runtime/region.h"
#include "table/columns/symbols.h"
#include "table/table.h"

// Zero it to start.
typedef struct {
    gk_texts classes;  // one for each column
    size_t *columns;   // in the input; NULL when a model gives the probabilities
    size_t first_slot; // of the reader's, which follow in order
    char *complaint;   // of the first bad cell, should the columns turn out to be probabilities

    size_t rows;
    gk_region values;
    gk_region labels; // a symbol for each row

    bool wants_curves; // set it to have gk_measure_probabilities fill in the rest
    gk_roc_curve *curves;
    size_t curve_count;
    gk_texts class_names; // that the curves refer to
} gk_probability_store;

// Looks for the columns that go with the predictions in `answer_column`. Their names begin with
// `prefix` and "p_".
void gk_find_probability_columns(gk_probability_store *store, const gk_reader *reader,
                                 size_t answer_column, const char *prefix);

// Has the reader keep their text. Call it before any row is read.
void gk_keep_probability_columns(gk_probability_store *store, gk_reader *reader);

// `labels` has a symbol for each of the table's `rows`, or GK_NO_SYMBOL for one to leave out.
// `values` are a model's, or NULL to read the columns.
void gk_store_probabilities(gk_probability_store *store, const gk_table *table,
                            const gk_symbol *labels, const double *values);

// `symbols` are the true and the predicted classes. Returns false if no column is named for one of
// them: a p_value is not a probability of the class "value".
bool gk_measure_probabilities(gk_probability_store *store, const gk_symbols *symbols,
                              gk_metric_list *metrics);

void gk_probability_store_release(gk_probability_store *store);

#endif
