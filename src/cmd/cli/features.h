// A table's features as distances see them.
#ifndef GK_CMD_CLI_FEATURES_H
#define GK_CMD_CLI_FEATURES_H

#include "model/feature_space.h"
#include "table/table.h"

// Fits the scaling to the table. `names` are those of its features.
gk_feature_space gk_feature_space_of(const gk_table *table, gk_scale scale, bool cosine,
                                     char *const *names);

#endif
