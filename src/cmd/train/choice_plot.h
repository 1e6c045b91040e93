// The picture of --plot when C is chosen: the held-out score and the model's size for each value.
#ifndef GK_CMD_TRAIN_CHOICE_PLOT_H
#define GK_CMD_TRAIN_CHOICE_PLOT_H

#include "cmd/train/choice.h"

void gk_write_choice_plot(const char *path, const gk_choice *choice);

#endif
