// The file of --coefficients.
#ifndef GK_CMD_TRAIN_COEFFICIENTS_H
#define GK_CMD_TRAIN_COEFFICIENTS_H

#include "model/model.h"
#include "rows/column_stats.h"

// Writes a logistic model's coefficients as CSV, in the input's own units and per standard
// deviation of each of the `columns`.
void gk_write_coefficients(const char *path, const gk_model *model, const gk_column_stats *columns,
                           bool escape_formulas);

#endif
