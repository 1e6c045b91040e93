#include "algo/train/preconditioner.h"

#include "algo/train/cholesky.h"
#include "common/memory.h"
#include "kernels/cpu/product.h"

#include <stdlib.h>

enum { LARGEST_WHOLE_SIDE = 2048, LARGEST_SHARED_SIDE = 4096 + GK_PITCH_STEP };

bool gk_preconditioner_holds(const gk_train_problem *problem, bool is_whole) {
    return gk_hessian_side(problem, is_whole) <=
           (is_whole && problem->scores > 1 ? LARGEST_WHOLE_SIDE : LARGEST_SHARED_SIDE);
}

static size_t factor_room(const gk_train_problem *problem) {
    size_t side = gk_hessian_side(problem, gk_preconditioner_holds(problem, true));
    return gk_preconditioner_holds(problem, false) ? side * side : 0;
}

size_t gk_preconditioner_storage(const gk_train_problem *problem) {
    return 2 * gk_parameter_count(problem) + 2 * factor_room(problem);
}

static double penalty_in_units(const gk_train_problem *problem, size_t column) {
    double root = problem->roots[column] * problem->units[column];
    return root * root;
}

// Sets D from each class's share of a diagonal, which is in the problem's units.
static void set_scales(gk_preconditioner *preconditioner, const double *shares,
                       const double *diagonal) {
    const gk_train_problem *problem = preconditioner->objective->problem;
    size_t line_step = preconditioner->recipe.is_whole ? problem->pitch : 0;
    double *scales = preconditioner->new_scales;
    for (size_t score = 0; score < problem->scores; score++) {
        for (size_t column = 0; column < problem->pitch; column++) {
            double curvature = (shares ? shares[score] : 1) * diagonal[score * line_step + column] +
                               penalty_in_units(problem, column);
            *scales++ = curvature > 0 ? problem->units[column] / sqrt(curvature) : 0;
        }
    }
}

// The Hessian's diagonal where the features are ignored.
static void compute_from_spreads(gk_preconditioner *preconditioner) {
    const gk_train_problem *problem = preconditioner->objective->problem;
    double *shares = gk_alloc(problem->scores, sizeof *shares);
    double *diagonal = gk_alloc(problem->pitch, sizeof *diagonal);
    for (size_t score = 0; score < problem->scores; score++) {
        double weight = problem->class_weights[score];
        shares[score] = fmax(weight * (1 - weight / problem->total_weight), 1);
    }
    for (size_t column = 0; column < problem->pitch; column++) {
        double spread = problem->spreads[column] * problem->units[column];
        diagonal[column] = spread * spread;
    }
    set_scales(preconditioner, shares, diagonal);
    free(shares);
    free(diagonal);
}

// Adds the penalty to `share` of the matrix, and scales the sum to have ones on its diagonal.
static void normalise(const gk_train_problem *problem, const gk_hessian *hessian, double share,
                      double *diagonal) {
    size_t side = hessian->side;
    for (size_t at = 0; at < side; at++) {
        double curvature = share * diagonal[at] + penalty_in_units(problem, at % problem->pitch);
        diagonal[at] = curvature > 0 ? sqrt(share) / sqrt(curvature) : 0;
    }
    for (size_t row = 0; row < side; row++) {
        double *line = hessian->matrix + row * side;
        line[row] = 1;
        for (size_t column = row + 1; column < side; column++) {
            line[column] = line[column] * diagonal[row] * diagonal[column];
        }
    }
}

static void compute_from_hessian(gk_preconditioner *preconditioner) {
    const gk_train_problem *problem = preconditioner->objective->problem;
    bool is_whole = preconditioner->recipe.is_whole;
    gk_hessian hessian =
        gk_hessian_estimate(problem, preconditioner->recipe, preconditioner->anchor);
    size_t side = hessian.side;
    double *diagonal = gk_alloc(side, sizeof *diagonal);
    for (size_t at = 0; at < side; at++) {
        diagonal[at] = hessian.matrix[at * side + at];
        // A sample may miss a rare column, and a wild start may leave no row in doubt. Such a
        // parameter must still move, so it gets the curvature of one row.
        if (diagonal[at] < 0x1p-500 && problem->units[at % problem->pitch] > 0) {
            diagonal[at] = 0.25;
        }
    }
    set_scales(preconditioner, is_whole ? NULL : hessian.class_shares, diagonal);
    normalise(problem, &hessian, is_whole ? 1 : 1 / (double)problem->scores, diagonal);
    double *factors = preconditioner->new_factors = gk_alloc_big(2 * side, side * sizeof(double));
    gk_inverse_factor(hessian.matrix, side, factors);
    gk_transpose(factors, side, side, side, factors + side * side, side);
    free(diagonal);
    gk_hessian_release(&hessian);
}

void gk_preconditioner_compute(gk_preconditioner *preconditioner) {
    (preconditioner->recipe.rows ? compute_from_hessian : compute_from_spreads)(preconditioner);
}

void gk_preconditioner_install(gk_preconditioner *preconditioner) {
    const gk_objective *objective = preconditioner->objective;
    const gk_vectors *vectors = &objective->vectors;
    gk_put_vector(objective, preconditioner->scales, preconditioner->new_scales);
    if (preconditioner->new_factors) {
        size_t side = gk_hessian_side(objective->problem, preconditioner->recipe.is_whole);
        size_t size = side * side;
        vectors->ops->put(vectors, preconditioner->factor, preconditioner->new_factors, size);
        vectors->ops->put(vectors, preconditioner->transposed_factor,
                          preconditioner->new_factors + size, size);
        gk_free_big(preconditioner->new_factors);
        preconditioner->new_factors = NULL;
    }
}

gk_preconditioner gk_preconditioner_open(gk_objective *objective) {
    size_t length = gk_parameter_count(objective->problem);
    gk_preconditioner preconditioner = {.objective = objective,
                                        .anchor = gk_alloc_big(length, sizeof(double)),
                                        .new_scales = gk_alloc_big(length, sizeof(double))};
    preconditioner.scales = gk_take_vector(objective);
    preconditioner.scratch = gk_take_vector(objective);
    preconditioner.factor = gk_take_values(objective, factor_room(objective->problem));
    preconditioner.transposed_factor = gk_take_values(objective, factor_room(objective->problem));
    gk_preconditioner_compute(&preconditioner);
    gk_preconditioner_install(&preconditioner);
    return preconditioner;
}

void gk_preconditioner_close(gk_preconditioner *preconditioner) {
    gk_free_big(preconditioner->anchor);
    gk_free_big(preconditioner->new_scales);
}

// Adding the same line to every class changes only the penalty, so there is next to no curvature
// that way. The optimum's lines sum to zero, and so does every step.
static void keep_balance(const gk_vectors *vectors, double *vector) {
    if (vectors->lines > 1) {
        vectors->ops->balance(vectors, vector);
    }
}

void gk_precondition(const gk_preconditioner *preconditioner, double *target,
                     const double *source) {
    const gk_objective *objective = preconditioner->objective;
    const gk_vectors *vectors = &objective->vectors;
    gk_multiply(objective, target, source, preconditioner->scales);
    if (preconditioner->recipe.rows) {
        size_t side = gk_hessian_side(objective->problem, preconditioner->recipe.is_whole);
        double *scratch = preconditioner->scratch;
        vectors->ops->transform(vectors, scratch, target, preconditioner->transposed_factor, side);
        vectors->ops->transform(vectors, target, scratch, preconditioner->factor, side);
    }
    gk_multiply(objective, target, target, preconditioner->scales);
    keep_balance(vectors, target);
}

void gk_preconditioner_transfer(gk_preconditioner *preconditioner, const gk_snapshot *snapshot) {
    const gk_train_problem *problem = preconditioner->objective->problem;
    gk_hessian_recipe *recipe = &preconditioner->recipe;
    size_t most_rows = gk_preconditioner_holds(problem, false) ? problem->data.rows.count : 0;
    recipe->rows = gk_snapshot_count(snapshot, "hessian-rows", recipe->rows, most_rows);
    if (recipe->rows == 0) {
        return;
    }
    recipe->is_whole = gk_snapshot_count(snapshot, "hessian-whole", recipe->is_whole,
                                         gk_preconditioner_holds(problem, true));
    recipe->negligible = gk_snapshot_number(snapshot, "hessian-negligible", recipe->negligible);
    gk_snapshot_numbers(snapshot, "hessian-at", preconditioner->anchor,
                        gk_parameter_count(problem));
    if (snapshot->reader) {
        gk_preconditioner_compute(preconditioner);
        gk_preconditioner_install(preconditioner);
    }
}
