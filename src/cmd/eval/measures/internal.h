// The metrics of --internal.
#ifndef GK_CMD_EVAL_MEASURES_INTERNAL_H
#define GK_CMD_EVAL_MEASURES_INTERNAL_H

#include "cmd/eval/labelled.h"

// On the rows that were scored, scaled as the model or --scale says.
void gk_measure_internal(const gk_labelled *labelled, const gk_options *options,
                         gk_metric_list *metrics);

#endif
