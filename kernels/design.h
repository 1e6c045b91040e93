// Products with the design matrix X, whose rows are a problem's centred rows followed by a 1 for
// the intercept. A gradient is X'r, and a Hessian-vector product is X'(D (X v)), so Newton-CG needs
// nothing else of the rows. A back end gives the same bits at any thread count.
//
// A vector "by column" has a value for each score of each column of X, and one "by row" the same
// for each row. Either way the scores are adjacent, and are padded with zeros up to gk_lanes_for
// them. Vectors by column are on the host, and those by row are where the back end runs.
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

// A residual's magnitude is the row's weight times p, or times 1 - p for the row's own class.
// Either way this is the weight times p (1 - p).
GK_INLINE double gk_curvature_of(double residual, double inverse_weight) {
    double complement = 1 - fabs(residual) * inverse_weight;
    return fabs(residual) * (complement > 0 ? complement : 0);
}

GK_INLINE double gk_inverse_weight(const gk_logreg_problem *problem, size_t row) {
    return problem->weights && problem->weights[row] > 0x1p-1000 ? 1 / problem->weights[row] : 1;
}

// What is done to each row between the products, with the vectors of a gk_row_vectors.
typedef enum {
    GK_FIND_RESIDUALS,  // from the scores; sums the gk_fit
    GK_FIND_CURVATURES, // work = the diagonal of the row's Hessian
    GK_FIND_MAGNITUDES, // work = |residuals|
    GK_APPLY_HESSIANS,  // work = the row's Hessian times work; sums the old work times the new
    GK_SUM_SLOPES,      // sums residuals times work
    GK_PROBE_LINE,      // sums the loss at scores + length * work, and its slope along work
} gk_row_step;

typedef struct {
    double *scores;
    double *residuals;
    double *work;
} gk_row_vectors;

// What a card adds to the products, so that nothing by row crosses the bus.
typedef struct {
    gk_row_vectors (*vectors)(void *state); // which the state owns
    void (*take_step)(void *state, gk_row_step step, double length, double sums[2]);

    // The design of only these columns, in rising order, of which the last is the intercept's. It
    // shares the state's rows, and only one may be open at a time.
    void *(*select)(void *state, const uint32_t *columns, size_t count);

    // Enough of the card's memory for `open`. A design is never streamed.
    size_t (*ample_bytes)(const gk_logreg_problem *problem);
} gk_design_on_card;

typedef struct {
    // The problem may have no rows. `units` has a value for each of its columns, which may change
    // between products, and like the problem's arrays must outlive the state. NULL when the device
    // lacks the memory.
    void *(*open)(const gk_logreg_problem *problem, const double *units);
    void (*close)(void *state);

    // by_row = X by_column
    void (*multiply)(void *state, const double *by_column, double *by_row);

    // by_column = map(X)' by_row. The intercept's unit is 1.
    void (*multiply_transposed)(void *state, gk_entry_map map, const double *by_row,
                                double *by_column);

    // As in gk_logreg_kernel, for sparse rows on the CPU only. Only a column with no zeros may have
    // a centre.
    void (*epoch)(const gk_logreg_problem *problem, const gk_epoch *epoch, double *by_column);

    const gk_design_on_card *card GK_ZERO_IF_OMITTED; // NULL on the CPU
} gk_design_kernel;

GK_END_C

#endif
