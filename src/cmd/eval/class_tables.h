// The tables of --confusion, --per-class and --thresholds.
#ifndef GK_CMD_EVAL_CLASS_TABLES_H
#define GK_CMD_EVAL_CLASS_TABLES_H

#include "cmd/eval/labelled.h"
#include "io/output.h"

void gk_write_confusion(gk_output *output, const gk_labelled *labelled, bool escape_formulas);
void gk_write_per_class(gk_output *output, const gk_labelled *labelled, bool escape_formulas);

// A row for each distinct probability or score, from the highest down. `positive` is NULL only if
// no row was scored.
void gk_write_thresholds(gk_output *output, const gk_labelled *labelled, const char *positive);

#endif
