// Reads rows as a saved model needs them and scores them with it, for gk-predict and gk-eval.
#ifndef GK_CMD_PREDICT_SCORER_H
#define GK_CMD_PREDICT_SCORER_H

#include "algo/score/assigner.h"
#include "algo/score/classifier.h"
#include "cmd/cli/options.h"

// What a classifier gives for each row. Each includes the one before.
typedef enum { GK_KEEP_TOP, GK_KEEP_PROBABILITIES, GK_KEEP_SCORES } gk_scorer_detail;

// Must not move while it is open.
typedef struct {
    const gk_options *options;
    gk_model model;
    gk_classifier *classifier; // one of these two, once started
    gk_assigner *assigner;
    size_t top;
    gk_scorer_detail detail;
    size_t rows; // scored so far
} gk_scorer;

// For each of a table's `rows`. The model's kind says which is filled.
typedef struct {
    gk_predictions predictions;
    gk_assignments assignments;
} gk_scored;

// Reads the model.
void gk_scorer_open(gk_scorer *scorer, const gk_options *options, const char *path);

// Opens the input with these options and the model's schema, as gk_reader_open does if it
// `may_wait` for a full sample, and otherwise as gk_reader_open_stream does.
gk_reader *gk_scorer_open_reader(const gk_scorer *scorer, gk_read_options read, bool may_wait);

// Readies the device. The last two are for a classifier, as in gk_predictions.
void gk_scorer_start(gk_scorer *scorer, size_t top, gk_scorer_detail detail);

// How many rows to read at once, so that a batch and its results stay small.
size_t gk_scorer_batch_rows(const gk_scorer *scorer, const gk_reader *reader);

// Ends the process at an overflow, or at a row that fails --verify.
gk_scored gk_score_table(gk_scorer *scorer, const gk_table *table);
void gk_scored_free(gk_scored *scored);

gk_scoring_totals gk_scorer_totals(const gk_scorer *scorer);
void gk_scorer_close(gk_scorer *scorer);

#endif
