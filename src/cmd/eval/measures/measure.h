// The metrics of labelled rows.
#ifndef GK_CMD_EVAL_MEASURES_MEASURE_H
#define GK_CMD_EVAL_MEASURES_MEASURE_H

#include "cmd/eval/labelled.h"

// `positive` may be NULL. Also sets the values of the gates that name a class.
gk_metric_list gk_measure_labelled(gk_labelled *labelled, gk_eval_flags *flags,
                                   const char *positive);

#endif
