// Stored rows as a distance sees them: scaled and, for the cosine metric, of length 1.
#ifndef GK_MODEL_FEATURE_SPACE_H
#define GK_MODEL_FEATURE_SPACE_H

#include "rows/scaling.h"

GK_BEGIN_C

typedef struct {
    gk_scale scale;
    bool cosine;
    const bool *one_hot; // may be NULL
    char *const *names;  // of the columns, for messages
} gk_space_options;

typedef struct {
    gk_rows rows;             // points to the stored values and to the arrays below
    gk_column_stats *columns; // of `rows`
    double *shift;
    double *scale;
    gk_row_norms norms;
} gk_feature_space;

// Fits the scaling to `stored`. Warns of an unscaled column that drowns the others.
gk_feature_space gk_feature_space_fit(const gk_rows *stored, const gk_space_options *options);
void gk_feature_space_free(gk_feature_space *space);

// Other rows under the space's scaling. If it has none they keep any of their own, as rows do that
// are measured against a model's centroids, which are stored scaled.
GK_INLINE gk_rows gk_feature_space_apply(const gk_feature_space *space, const gk_rows *stored) {
    gk_rows rows = *stored;
    if (space->rows.shift) {
        rows.shift = space->rows.shift;
        rows.scale = space->rows.scale;
    }
    return rows;
}

GK_END_C

#endif
