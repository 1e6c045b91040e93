// The training problem as solvers see it. Parameters are in the input's own units, about a centre,
// so --scale changes only how much each of them is penalised.
#ifndef GK_ALGO_TRAIN_PROBLEM_H
#define GK_ALGO_TRAIN_PROBLEM_H

#include "algo/train/options.h"
#include "algo/train/row_copies.h"
#include "rows/spread.h"

typedef struct {
    gk_logreg_problem data;
    size_t scores;
    size_t pitch;
    bool penalised;
    bool has_l1;
    bool has_l2;

    // Weights and the penalty are divided by this power of two, to make the mean weight about 1.
    double weight_unit;
    double total_weight;
    double *class_weights;

    // Each of these has `pitch` values: one for each column, one for the intercept, and then zeros.
    double *deviations; // root mean square about the centre
    double *roots;      // a parameter's penalty is (root * parameter)^2 / 2
    double *l1_weights; // plus this times its magnitude
    double *units;      // the size of parameter that moves scores by about 1; 0 if it stays at 0

    // The largest ratio, over the columns, of a column's range to its values' median deviation.
    // It is 1 for sparse rows.
    double outlier_ratio;
    size_t outlier_column;

    // The memory that `data` points into.
    double *centre;
    double *reach;
    double *weights;
    gk_row_copies dealt; // the rows themselves, if SGD has redistributed them among the ranks
} gk_train_problem;

// Ends the process on input that cannot be trained on.
gk_train_problem gk_train_problem_of(const gk_train_input *input, const gk_train_options *options);
void gk_train_problem_release(gk_train_problem *problem);

// Gives the problem the penalty of these options, and the units that go with it.
void gk_penalise(gk_train_problem *problem, const gk_train_input *input,
                 const gk_train_options *options);

// The number of rows on all the ranks together. `data` holds only this rank's.
static inline size_t gk_row_total(const gk_train_problem *problem) {
    return gk_total_rows(&problem->data.rows);
}

static inline size_t gk_parameter_count(const gk_train_problem *problem) {
    return problem->scores * problem->pitch;
}

// The penalty's second derivative, for a parameter that is measured in its unit.
static inline double gk_penalty_in_units(const gk_train_problem *problem, size_t column) {
    double root = problem->roots[column] * problem->units[column];
    return root * root;
}

#endif
