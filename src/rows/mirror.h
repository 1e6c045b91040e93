// A second copy of a table's rows, on a card, where the passes that find their statistics take a
// fraction of the time. Each pass gives the same bits as the host's own.
#ifndef GK_ROWS_MIRROR_H
#define GK_ROWS_MIRROR_H

#include "rows/exact_sum.h"
#include "rows/rows.h"

// A column's extremes, each as a least number so that parts of a table are merged in one way.
typedef struct {
    double least;
    double negated_most;
    double least_unit; // the lowest bit of any value that is not zero
} gk_extremes;

// A column's term is value * factor or, with centres, (value * factor - centre)^2.
typedef struct {
    const double *factors;
    const double *centres; // may be NULL
    gk_sum_layout layout;
} gk_column_terms;

// Between these bounds a sum of squares has neither overflowed nor lost digits to underflow.
GK_INLINE bool gk_is_safe_square(double sum) {
    return sum > 0x1p-900 && sum < 0x1p900;
}

// Each operation covers this rank's rows. It returns false, having done nothing, if the mirror does
// not hold them or has no room to work, and then the host makes the pass.
struct gk_mirror {
    void *context;
    bool (*find_extremes)(void *context, const gk_rows *rows, gk_extremes *columns);

    // Sets limb i of column j's sum at limbs[i * width + j].
    bool (*sum_terms)(void *context, const gk_rows *rows, const gk_column_terms *terms,
                      int64_t *limbs);

    // Gives gk_norm of each row, or NaN where its square is not safe.
    bool (*find_norms)(void *context, const gk_rows *rows, double *norms);

    // Gives gk_distance(GK_SQUARED) from each row to a place.
    bool (*find_distances)(void *context, const gk_rows *rows, const double *place,
                           double *squared_distances);
};

#endif
