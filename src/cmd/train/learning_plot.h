// The picture of --plot: loss and accuracy at each iteration.
#ifndef GK_CMD_TRAIN_LEARNING_PLOT_H
#define GK_CMD_TRAIN_LEARNING_PLOT_H

#include "cmd/train/history.h"

// Call it after gk_history_finish.
void gk_write_learning_plot(const char *path, const gk_history *history);

#endif
