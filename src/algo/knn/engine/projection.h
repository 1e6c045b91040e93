// Rows reduced to their leading principal components and the length of what those leave out. No
// two rows are farther apart after that than before, so a search within a radius can run on the
// narrow rows, on any back end, and measure only what it finds there. This is the GEMINI scheme
// (Faloutsos, Ranganathan and Manolopoulos, 1994).
#ifndef GK_ALGO_KNN_ENGINE_PROJECTION_H
#define GK_ALGO_KNN_ENGINE_PROJECTION_H

#include "rows/column_stats.h"
#include "rows/row_access.h"

// Any orthonormal axes give the right answer, and good ones let few pairs through.
typedef struct {
    size_t width;      // of the rows
    size_t most_width; // of a projection: one more than the axes
    double *centre;
    double scale; // a power of two that brings every row within 1 of the centre
    double *axes; // width by gk_pitch_for(most_width); each column is a unit vector, or zero
} gk_projection;

// `columns` must cover the rows. Returns false, with nothing to free, if they cannot be projected.
bool gk_projection_fit(gk_projection *projection, const gk_rows *rows,
                       const gk_column_stats *columns, size_t most_width);
void gk_projection_free(gk_projection *projection);

// Writes `width` floats for each row, on all threads, and returns them as rows.
gk_rows gk_project(const gk_projection *projection, const gk_rows *rows, size_t width,
                   float *values);

// If a query's GK_SQUARED distance from one of the fitted rows is at most `limit`, that of their
// projections is at most this.
double gk_projected_limit(const gk_projection *projection, double limit);

// A sample of the rows that the fit did not see. Crowds, in which many rows are within the limit of
// one, can be left out for a search that passes over their pairs.
gk_row_subset gk_projection_trial_rows(const gk_rows *rows, bool leaves_out_crowds, double limit);

// The share of pairs of a query and one of those rows whose projections are within
// gk_projected_limit. NULL makes the rows their own queries. It may give 1 for any share that is
// too large to be of use.
double gk_projection_pass_rate(const gk_projection *projection, const gk_rows *sample,
                               const gk_rows *queries, size_t width, double limit);

#endif
