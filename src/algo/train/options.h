// What to train on, and how.
#ifndef GK_ALGO_TRAIN_OPTIONS_H
#define GK_ALGO_TRAIN_OPTIONS_H

#include "model/model.h"
#include "rows/column_stats.h"
#include "rows/sparse/sparse_rows.h"

#include <stdint.h>

typedef enum { GK_SOLVER_AUTO, GK_SOLVER_LBFGS, GK_SOLVER_SGD, GK_SOLVER_NEWTON_CG } gk_solver_kind;

// The values of gk-lrtrain's flags of the same names.
typedef struct {
    gk_solver_kind solver;
    double l2; // the whole penalty's strength, 1 / C
    double l1_ratio;
    bool intercept;
    bool balanced;
    size_t max_iterations; // epochs, for SGD; SIZE_MAX for the default
    double tol;            // negative for the default
    uint64_t seed;
    bool is_for_fold; // the model is only to be scored, so the default tolerance is looser

    // For SGD; 0 where a flag was not given.
    double step;
    double decay;
    size_t batch;
    size_t replicas;
    size_t stop_errors;
} gk_train_options;

// Whether the job is one for kernels/design.h.
static inline bool gk_needs_design(const gk_train_options *options, bool is_sparse) {
    return is_sparse || options->l1_ratio > 0 || options->solver == GK_SOLVER_NEWTON_CG;
}

typedef struct {
    gk_rows rows;                 // unscaled; only their shape if they are sparse
    const gk_sparse_rows *sparse; // or NULL
    const gk_column_stats *columns;
    char *const *names; // of the features
    const uint32_t *labels;
    const double *weights; // may be NULL

    // The model to train. Its schema, scaling and classes are set, and training fills in the rest.
    gk_model *model;
    const gk_model *start;          // a logistic model to begin from, or NULL
    const double *start_parameters; // instead, those of a job that differed only in its penalty
} gk_train_input;

#endif
