// Opens gk-eval's input, and finds the labels and the answers among its columns.
#ifndef GK_CMD_EVAL_COLUMNS_H
#define GK_CMD_EVAL_COLUMNS_H

#include "cmd/eval/flags.h"
#include "cmd/predict/scorer.h"

enum { GK_MOST_EVAL_COLUMNS = 6 };

// Must not move while its reader is open.
typedef struct {
    gk_reader *reader;
    unsigned kinds;  // GK_EVAL_PREDICTIONS, GK_EVAL_CLUSTERS, or both when the name is no guide
    bool has_scores; // under --score, whose column is read as the table's one feature

    bool has_labels;
    const char *label_name; // NULL where the input has no name for them
    size_t label_request;   // among `requests`, for a table that has no `labels`

    size_t answer_column; // these three are unset when a model gives the answers
    const char *answer_name;
    char *prefix; // that gk-predict put before the answers' name

    gk_text_column requests[GK_MOST_EVAL_COLUMNS];
    char *distance_name;
} gk_eval_columns;

// Under --internal the reader is for the whole table with its features, and labels are optional.
void gk_eval_columns_open(gk_eval_columns *columns, const gk_eval_flags *flags,
                          const gk_scorer *scorer);
void gk_eval_columns_close(gk_eval_columns *columns);

// NULL without labels.
const gk_texts *gk_eval_labels(const gk_eval_columns *columns, const gk_table *table);

// For a table whose answers are in a column.
const gk_texts *gk_eval_answers(const gk_table *table);

#endif
