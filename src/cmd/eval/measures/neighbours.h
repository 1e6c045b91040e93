// The recall of a search, whose answers are a neighbour list or a matrix of row numbers.
#ifndef GK_CMD_EVAL_MEASURES_NEIGHBOURS_H
#define GK_CMD_EVAL_MEASURES_NEIGHBOURS_H

#include "cmd/eval/flags.h"

// Reads the input and --truth. A truth that cannot judge the input is exit 3.
gk_metric_list gk_measure_neighbours(const gk_eval_flags *flags);

#endif
