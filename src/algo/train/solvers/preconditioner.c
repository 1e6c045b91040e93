#include "algo/train/solvers/preconditioner.h"

#include "algo/train/hessian/low_rank.h"
#include "common/memory.h"
#include "kernels/cpu/simd/product.h"

#include <stdlib.h>
#include <string.h>

static size_t factor_room(const gk_train_problem *problem) {
    size_t side = gk_hessian_side(problem, gk_can_invert_hessian(problem, true));
    return gk_can_invert_hessian(problem, false) ? side * side : 0;
}

size_t gk_preconditioner_storage(const gk_train_problem *problem) {
    return 2 * gk_parameter_count(problem) + 2 * factor_room(problem);
}

gk_preconditioner gk_preconditioner_open(gk_objective *objective) {
    gk_preconditioner preconditioner = {.objective = objective};
    preconditioner.scales = gk_take_vector(objective);
    preconditioner.scratch = gk_take_vector(objective);
    preconditioner.factor = gk_take_values(objective, factor_room(objective->problem));
    preconditioner.transposed_factor = gk_take_values(objective, factor_room(objective->problem));
    return preconditioner;
}

// A factor that was found in a whitening basis may not be.
static bool is_lower_triangle(const double *square, size_t side) {
    bool is_lower = true;
    for (size_t row = 0; is_lower && row < side; row++) {
        for (size_t column = row + 1; column < side; column++) {
            is_lower &= square[row * side + column] == 0;
        }
    }
    return is_lower;
}

void gk_preconditioner_install(gk_preconditioner *preconditioner,
                               const gk_inverse_hessian *inverse) {
    const gk_objective *objective = preconditioner->objective;
    const gk_vectors *vectors = &objective->vectors;
    gk_put_vector(objective, preconditioner->scales, inverse->scales);
    preconditioner->low_rank = inverse->low_rank;
    preconditioner->side = inverse->side;
    if (inverse->factors) {
        size_t size = preconditioner->side * preconditioner->side;
        preconditioner->is_triangular = vectors->ops == &gk_cpu_vector_ops && !vectors->spread &&
                                        is_lower_triangle(inverse->factors, inverse->side);
        vectors->ops->put(vectors, preconditioner->factor, inverse->factors, size);
        vectors->ops->put(vectors, preconditioner->transposed_factor, inverse->factors + size,
                          size);
    }
}

static void multiply_by_factor(const gk_preconditioner *preconditioner, double *product,
                               const double *vector, bool is_transposed) {
    const gk_vectors *vectors = &preconditioner->objective->vectors;
    const double *matrix =
        is_transposed ? preconditioner->transposed_factor : preconditioner->factor;
    size_t side = preconditioner->side;
    size_t length = gk_vector_length(vectors);
    if (!preconditioner->is_triangular) {
        vectors->ops->transform(vectors, product, vector, matrix, side);
        return;
    }
    memset(product, 0, length * sizeof *product);
    gk_add_triangular_product(
        gk_isa_best(),
        &(gk_product){length / side, side, side, vector, side, 1, matrix, side, product, side},
        is_transposed);
}

static void apply_inverse(const gk_preconditioner *preconditioner, double *target,
                          const double *source) {
    const gk_objective *objective = preconditioner->objective;
    const gk_vectors *vectors = &objective->vectors;
    size_t side = preconditioner->side;
    gk_multiply(objective, target, source, preconditioner->scales);
    if (side > 0) {
        double *scratch = preconditioner->scratch;
        multiply_by_factor(preconditioner, scratch, target, true);
        multiply_by_factor(preconditioner, target, scratch, false);
    } else if (preconditioner->low_rank) {
        double *host = gk_alloc(gk_vector_length(vectors), sizeof *host);
        gk_get_vector(objective, host, target);
        gk_low_rank_apply(objective->problem, preconditioner->low_rank, host);
        gk_put_vector(objective, target, host);
        free(host);
    }
    gk_multiply(objective, target, target, preconditioner->scales);
}

void gk_precondition(const gk_preconditioner *preconditioner, double *target,
                     const double *source) {
    const gk_vectors *vectors = &preconditioner->objective->vectors;
    if (preconditioner->by_class.factors) { // only ever on the host
        memmove(target, source, gk_vector_length(vectors) * sizeof *target);
        gk_class_hessians_apply(&preconditioner->by_class, preconditioner->objective->problem,
                                target);
    } else {
        apply_inverse(preconditioner, target, source);
    }
    // Adding the same row of parameters to every class changes only the penalty, so there is almost
    // no curvature in that direction. The optimum's rows sum to zero, so every step is projected to
    // do the same.
    if (vectors->rows > 1) {
        vectors->ops->balance(vectors, target);
    }
}

double gk_installed_square(const gk_preconditioner *preconditioner, const double *vector,
                           double *scratch) {
    const gk_objective *objective = preconditioner->objective;
    if (preconditioner->low_rank) {
        gk_precondition(preconditioner, scratch, vector);
        return fabs(gk_dot(objective, scratch, vector));
    }
    // A sum of squares keeps a gain whose step is too small to survive rounding.
    gk_multiply(objective, scratch, vector, preconditioner->scales);
    const double *whitened = scratch;
    if (preconditioner->side > 0) {
        multiply_by_factor(preconditioner, preconditioner->scratch, scratch, true);
        whitened = preconditioner->scratch;
    }
    return gk_dot(objective, whitened, whitened);
}

double gk_preconditioned_square(const gk_preconditioner *preconditioner, const double *vector,
                                double *scratch) {
    if (!preconditioner->by_class.factors) {
        return gk_installed_square(preconditioner, vector, scratch);
    }
    gk_precondition(preconditioner, scratch, vector);
    return gk_dot(preconditioner->objective, scratch, vector);
}
