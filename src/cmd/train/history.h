// How training went, an iteration at a time: for --verbose, the report and the plot.
#ifndef GK_CMD_TRAIN_HISTORY_H
#define GK_CMD_TRAIN_HISTORY_H

#include "algo/train/training.h"
#include "cmd/train/held_out.h"
#include "io/json.h"

typedef struct {
    size_t iteration;
    double objective;
    double log_loss;
    size_t errors;
    double seconds;
    bool is_tested;
    gk_held_out_scores test;
} gk_history_entry;

// The caller sets the members down to `verbose`, and zeroes the rest.
typedef struct {
    const gk_training *training;
    gk_held_out *held_out; // may be NULL
    size_t test_every;
    bool verbose;

    gk_history_entry *entries;
    size_t count;
    size_t capacity;
    double seconds_before; // the job's compute time when the last entry was made
    size_t evaluations_before;
} gk_history;

// Records the iteration that has just ended.
void gk_history_add(gk_history *history);

// After the job has ended. The last entry then holds the final figures, the held-out ones too.
void gk_history_finish(gk_history *history);

void gk_history_write(const gk_history *history, gk_json *json);

#endif
