#include "algo/train/solvers/gap.h"

#include "common/memory.h"

#include <stdlib.h>

double gk_gap_by_preconditioner(const gk_preconditioner *preconditioner, const double *gradient,
                                double *scratch) {
    return gk_installed_square(preconditioner, gradient, scratch) / 2;
}

// The bound from strong convexity: no direction among the coefficients has less curvature than the
// penalty. The intercepts have no penalty, and are left out.
static double gap_by_penalty(const gk_objective *objective, const double *gradient) {
    const gk_train_problem *problem = objective->problem;
    double *slopes = gk_alloc(gk_parameter_count(problem), sizeof *slopes);
    gk_get_vector(objective, slopes, gradient);
    double gap = 0;
    for (size_t score = 0; score < problem->scores; score++) {
        for (size_t column = 0; column < problem->data.rows.width; column++) {
            if (problem->units[column] > 0) {
                double whitened = slopes[score * problem->pitch + column] / problem->roots[column];
                gap += whitened * whitened / 2;
            }
        }
    }
    free(slopes);
    return gap;
}

double gk_gap_without_hessian(const gk_preconditioner *preconditioner, const double *gradient,
                              double *scratch) {
    const double finest_difference = 1e-9; // between columns, as a share of their deviation
    const gk_train_problem *problem = preconditioner->objective->problem;
    double seen = gk_gap_by_preconditioner(preconditioner, gradient, scratch);
    double hidden = fmax(1 / finest_difference, problem->outlier_ratio);
    double gap = seen * hidden * hidden;
    return problem->penalised
               ? fmin(gap, seen + gap_by_penalty(preconditioner->objective, gradient))
               : gap;
}
