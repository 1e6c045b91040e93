// Products with the design matrix X, whose rows are a problem's centred rows followed by a 1 for
// the intercept. A gradient is X'r, and a Hessian-vector product is X'(D (X v)), so Newton-CG needs
// nothing else of the rows. A back end gives the same bits at any thread count.
//
// All vectors are on the host. One "by column" has a value for each score of each column of X, and
// one "by row" the same for each row. Either way the scores are adjacent, and are padded with zeros
// up to gk_lanes_for them.
#ifndef GK_KERNELS_DESIGN_H
#define GK_KERNELS_DESIGN_H

#include "kernels/logreg.h"

GK_BEGIN_C

GK_INLINE size_t gk_lanes_for(size_t scores) {
    return scores == 1 ? 1 : gk_ceil_div(scores, 4) * 4;
}

// What the transposed product takes in place of each entry of X.
typedef enum {
    GK_VALUES,
    GK_SQUARES, // of the entry times its column's unit, so that they cannot overflow
    GK_MAGNITUDES,
    GK_PRESENCES, // 1 unless the entry is 0
} gk_entry_map;

GK_INLINE double gk_map_entry(gk_entry_map map, double entry, double unit) {
    switch (map) {
    case GK_VALUES:
        break;
    case GK_SQUARES:
        return (entry * unit) * (entry * unit);
    case GK_MAGNITUDES:
        return fabs(entry);
    case GK_PRESENCES:
        return entry != 0;
    }
    return entry;
}

typedef struct {
    // The problem may have no rows. `units` has a value for each of its columns, and like the
    // problem's arrays must outlive the state.
    void *(*open)(const gk_logreg_problem *problem, const double *units);
    void (*close)(void *state);

    // by_row = X by_column
    void (*multiply)(void *state, const double *by_column, double *by_row);

    // by_column = map(X)' by_row. The intercept's unit is 1.
    void (*multiply_transposed)(void *state, gk_entry_map map, const double *by_row,
                                double *by_column);

    // As in gk_logreg_kernel, for sparse rows only. Only a column with no zeros may have a centre.
    void (*epoch)(const gk_logreg_problem *problem, const gk_epoch *epoch, double *by_column);
} gk_design_kernel;

GK_END_C

#endif
