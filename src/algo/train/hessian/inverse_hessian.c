#include "algo/train/hessian/inverse_hessian.h"

#include "algo/train/hessian/hessian_factor.h"
#include "algo/train/hessian/low_rank.h"
#include "common/memory.h"
#include "kernels/cpu/simd/product.h"
#include "runtime/region.h"

#include <stdlib.h>
#include <string.h>

enum { LARGEST_WHOLE_SIDE = 2048, LARGEST_SHARED_SIDE = 4096 + GK_PITCH_STEP };

bool gk_can_invert_hessian(const gk_train_problem *problem, bool is_whole) {
    return gk_hessian_side(problem, is_whole) <=
           (is_whole && problem->scores > 1 ? LARGEST_WHOLE_SIDE : LARGEST_SHARED_SIDE);
}

gk_inverse_hessian gk_inverse_hessian_open(const gk_train_problem *problem) {
    size_t length = gk_parameter_count(problem);
    return (gk_inverse_hessian){.anchor = gk_alloc_big(length, sizeof(double)),
                                .scales = gk_alloc_big(length, sizeof(double))};
}

void gk_inverse_hessian_close(gk_inverse_hessian *inverse) {
    gk_free_big(inverse->anchor);
    gk_free_big(inverse->scales);
    gk_free_big(inverse->factors);
    gk_free_big(inverse->low_rank);
}

// Sets D from each class's share of a diagonal, which is in the problem's units.
static void set_scales(gk_inverse_hessian *inverse, const gk_train_problem *problem,
                       const double *shares, const double *diagonal) {
    size_t row_step = inverse->recipe.is_whole ? problem->pitch : 0;
    double *scales = inverse->scales;
    for (size_t score = 0; score < problem->scores; score++) {
        for (size_t column = 0; column < problem->pitch; column++) {
            double curvature = (shares ? shares[score] : 1) * diagonal[score * row_step + column] +
                               gk_penalty_in_units(problem, column);
            *scales++ = curvature > 0 ? problem->units[column] / sqrt(curvature) : 0;
        }
    }
}

// The Jacobi preconditioner of a model that ignores the features, whose Hessian's diagonal follows
// from the class weights and the columns' variances.
static void compute_from_variances(gk_inverse_hessian *inverse, const gk_train_problem *problem) {
    double *shares = gk_alloc(problem->scores, sizeof *shares);
    double *diagonal = gk_alloc(problem->pitch, sizeof *diagonal);
    for (size_t score = 0; score < problem->scores; score++) {
        double weight = problem->class_weights[score];
        shares[score] = fmax(weight * (1 - weight / problem->total_weight), 1);
    }
    for (size_t column = 0; column < problem->pitch; column++) {
        double deviation = problem->deviations[column] * problem->units[column];
        diagonal[column] = deviation * deviation;
    }
    set_scales(inverse, problem, shares, diagonal);
    free(shares);
    free(diagonal);
}

static void compute_from_hessian(gk_inverse_hessian *inverse, const gk_train_problem *problem) {
    bool is_whole = inverse->recipe.is_whole;
    size_t side = inverse->side;
    double *factors = inverse->factors;
    gk_hessian_factor found = gk_factor_hessian(problem, inverse->recipe, inverse->anchor, factors);
    gk_transpose(factors, side, side, side, factors + side * side, side);
    set_scales(inverse, problem, is_whole ? NULL : found.class_shares, found.diagonal);
    gk_hessian_factor_release(&found);
}

// The memory is kept while the size stays the same, since faulting in fresh pages is work that
// ranks cannot share.
static void size_factors(gk_inverse_hessian *inverse, size_t side) {
    if (side != inverse->side) {
        gk_free_big(inverse->factors);
        inverse->factors = side > 0 ? gk_alloc_big(2 * side, side * sizeof(double)) : NULL;
        inverse->side = side;
    }
}

void gk_inverse_hessian_compute(gk_inverse_hessian *inverse, const gk_train_problem *problem) {
    bool has_factors = inverse->recipe.rows > 0 && !inverse->recipe.is_low_rank;
    size_factors(inverse, has_factors ? gk_hessian_side(problem, inverse->recipe.is_whole) : 0);
    gk_free_big(inverse->low_rank);
    inverse->low_rank = NULL;
    if (inverse->recipe.is_low_rank) {
        inverse->low_rank =
            gk_low_rank_inverse(problem, inverse->recipe, inverse->anchor, inverse->scales);
    } else {
        (has_factors ? compute_from_hessian : compute_from_variances)(inverse, problem);
    }
}
