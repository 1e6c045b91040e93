// The file of --coefficients.
#ifndef GK_CMD_TRAIN_COEFFICIENTS_H
#define GK_CMD_TRAIN_COEFFICIENTS_H

#include "model/model.h"

// Writes a logistic model's coefficients as CSV, in the input's own units.
void gk_write_coefficients(const char *path, const gk_model *model, bool escape_formulas);

#endif
