#include "cmd/cli/features.h"

#include "common/memory.h"

#include <stdlib.h>

gk_feature_space gk_feature_space_of(const gk_table *table, gk_scale scale, bool cosine,
                                     char *const *names) {
    bool *one_hot = gk_alloc(table->rows.width, sizeof *one_hot);
    gk_schema_mark_one_hot(table->schema, one_hot);
    gk_space_options options = {scale, cosine, one_hot, names};
    gk_feature_space space = gk_feature_space_fit(&table->rows, &options);
    free(one_hot);
    return space;
}
