// The columns that gk-predict appends.
#ifndef GK_CMD_PREDICT_RESULTS_H
#define GK_CMD_PREDICT_RESULTS_H

#include "cmd/predict/scorer.h"

typedef struct {
    const gk_model *model;
    size_t top; // these two are for a classifier
    bool probabilities;
} gk_result_layout;

gk_row_writer *gk_open_result_writer(const gk_result_layout *layout, const gk_reader *reader,
                                     const gk_write_options *options);

// If the model has a threshold, both classes must have been ranked, and it may reorder them.
void gk_write_results(const gk_result_layout *layout, gk_row_writer *writer, gk_output *output,
                      const gk_table *table, const gk_scored *scored);

#endif
