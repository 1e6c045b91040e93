// A table's rows and labels as training takes them.
#ifndef GK_CMD_TRAIN_EXAMPLES_H
#define GK_CMD_TRAIN_EXAMPLES_H

#include "algo/train/options.h"
#include "table/table.h"

// Also sets the model's schema, scaling and classes. A row with an empty label is exit 3, unless
// missing values are skipped. What it allocates lasts as long as the process.
gk_train_input gk_examples_of(const gk_table *table, gk_scale scale, gk_model *model);

#endif
