// The file of --coefficients.
#ifndef GK_CMD_TRAIN_COEFFICIENTS_H
#define GK_CMD_TRAIN_COEFFICIENTS_H

#include "model/model.h"

// A logistic model's, in the input's own units.
void gk_write_coefficients(const char *path, const gk_model *model, bool escape_formulas);

#endif
