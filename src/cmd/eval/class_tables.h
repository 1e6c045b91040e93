// The tables of --confusion and --per-class.
#ifndef GK_CMD_EVAL_CLASS_TABLES_H
#define GK_CMD_EVAL_CLASS_TABLES_H

#include "cmd/eval/labelled.h"
#include "io/output.h"

void gk_write_confusion(gk_output *output, const gk_labelled *labelled, bool escape_formulas);
void gk_write_per_class(gk_output *output, const gk_labelled *labelled, bool escape_formulas);

#endif
