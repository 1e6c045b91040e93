#include "model/feature_space.h"

#include "common/error.h"
#include "common/memory.h"
#include "rows/row_access.h"
#include "rows/spread.h"

#include <math.h>
#include <stdlib.h>

// A spreadsheet's last line, which would pass for a far outlier and distort the scaling.
static bool ends_in_totals(const gk_rows *rows, const gk_column_stats *columns,
                           const bool *one_hot) {
    const size_t fewest_rows = 8; // below this, such a row is often a coincidence
    const double rounding = 1e-4; // cells are often saved with fewer digits than were added
    size_t count = gk_total_rows(rows);
    double *last_row = gk_alloc(rows->width, sizeof *last_row);
    gk_rows_collect(rows, count - 1, last_row);
    bool adds_up = count >= fewest_rows;
    bool stands_out = false;
    for (size_t column = 0; column < rows->width && adds_up; column++) {
        if (one_hot && one_hot[column]) {
            continue;
        }
        double last = last_row[column];
        double others = columns[column].mean * (double)count - last;
        adds_up = !(fabs(last - others) > rounding * gk_column_magnitude(&columns[column]));
        stands_out |= fabs(last - columns[column].mean) > 2 * columns[column].deviation;
    }
    free(last_row);
    return adds_up && stands_out;
}

gk_feature_space gk_feature_space_fit(const gk_rows *stored, const gk_space_options *options) {
    size_t width = stored->width;
    gk_feature_space space = {.rows = *stored, .columns = gk_column_stats_of(stored)};
    if (ends_in_totals(stored, space.columns, options->one_hot)) {
        gk_warn("the last row is the sum of the others; if it holds totals, remove it");
    }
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
