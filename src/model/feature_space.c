#include "model/feature_space.h"

#include "common/memory.h"
#include "rows/row_access.h"

#include <stdlib.h>

gk_feature_space gk_feature_space_fit(const gk_rows *stored, const gk_space_options *options) {
    size_t width = stored->width;
    gk_feature_space space = {.rows = *stored, .columns = gk_column_stats_of(stored)};
    if (options->scale == GK_SCALE_NONE) {
        gk_warn_of_dominant_column(space.columns, width, options->names);
    } else {
        space.rows.shift = space.shift = gk_alloc(width, sizeof(double));
        space.rows.scale = space.scale = gk_alloc(width, sizeof(double));
        gk_scaling_fit(options->scale, space.columns, width, options->one_hot, options->names,
                       space.shift, space.scale);
    }
    if (options->cosine) {
        space.norms = gk_row_norms_of(&space.rows);
        space.rows.norms = space.norms.norms;
    }
    if (space.rows.shift || space.rows.norms) {
        free(space.columns);
        space.columns = gk_column_stats_of(&space.rows);
    }
    return space;
}

void gk_feature_space_free(gk_feature_space *space) {
    free(space->columns);
    free(space->shift);
    free(space->scale);
    gk_row_norms_free(&space->norms);
    *space = (gk_feature_space){0};
}
