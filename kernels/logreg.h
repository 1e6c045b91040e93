// Passes over the rows for logistic regression. A back end gives the same bits at any thread count,
// and agrees with the others to rounding.
//
// Parameters and gradients are vectors (kernels/vectors.h) with a row for each score. A row holds
// a coefficient for each column of the centred rows, the intercept, and then zeros.
#ifndef GK_KERNELS_LOGREG_H
#define GK_KERNELS_LOGREG_H

#include "common/shuffle.h"
#include "kernels/softmax.h"
#include "kernels/suitability.h"
#include "kernels/vectors.h"
#include "rows/rows.h"
#include "rows/sparse/sparse_rows.h"

GK_BEGIN_C

// The arrays outlive the back end's state.
typedef struct {
    gk_rows rows;         // at least one, unscaled
    const double *centre; // of each column
    const double *reach;  // the furthest that each column lies from its centre
    const uint32_t *labels;
    const double *weights; // may be NULL
    double heaviest;       // no weight is above it
    size_t classes;
    size_t replicas; // 0 unless `epoch` is used
    size_t batch;
    gk_gpu *gpu; // for the CUDA back ends

    // NULL unless the rows are sparse. `rows` then has only their shape, and only the reference
    // code and kernels/design.h can take the problem.
    const gk_sparse_rows *sparse GK_ZERO_IF_OMITTED;
} gk_logreg_problem;

GK_INLINE size_t gk_logreg_pitch(const gk_logreg_problem *problem) {
    return gk_pitch_for(problem->rows.width + 1);
}

GK_INLINE double gk_logreg_weight(const gk_logreg_problem *problem, size_t row) {
    return problem->weights ? problem->weights[row] : 1;
}

typedef enum {
    GK_ROUGH, // float16 products
    GK_FINE,  // about the precision of float32; on a card, three of those
    GK_EXACT, // float64 throughout
} gk_precision;

// Each replica starts from the parameters and takes its share of the shuffled rows, a batch at a
// time. Then the parameters become the replicas' mean. `units` and `keeps` are vectors on the
// device, of which only the first row is read.
typedef struct {
    gk_shuffle order;
    double rate;
    const double *units;
    const double *keeps;
} gk_epoch;

// `gradient` is a batch's sum. The unit is applied twice, as its square may be beyond float64.
GK_INLINE double gk_descend(const gk_epoch *epoch, size_t column, double value, double gradient) {
    double unit = epoch->units[column];
    return (value - epoch->rate * unit * (unit * gradient)) * epoch->keeps[column];
}

// Where a replica's share of the shuffled rows begins.
GK_INLINE size_t gk_share_start(const gk_logreg_problem *problem, size_t replica) {
    size_t rows = problem->rows.count;
    return rows / problem->replicas * replica + gk_least(replica, rows % problem->replicas);
}

typedef struct {
    // NULL if the back end is preferred for every problem.
    gk_suitability (*suits)(const gk_logreg_problem *problem);

    const gk_vector_ops *vectors;
    gk_precision roughest;

    // Allocates and uploads. NULL when the device lacks the memory.
    void *(*open)(const gk_logreg_problem *problem);
    void (*close)(void *state);

    // The loss over all rows and, unless `gradient` is NULL, its derivative. The first call below
    // GK_EXACT makes the copies that it needs.
    gk_fit (*evaluate)(void *state, gk_precision precision, const double *parameters,
                       double *gradient);

    void (*epoch)(void *state, const gk_epoch *epoch, double *parameters);
} gk_logreg_kernel;

GK_END_C

#endif
