#include "algo/train/solvers/preconditioner.h"

#include "algo/train/hessian/low_rank.h"
#include "common/memory.h"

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

void gk_preconditioner_install(gk_preconditioner *preconditioner,
                               const gk_inverse_hessian *inverse) {
    const gk_objective *objective = preconditioner->objective;
    const gk_vectors *vectors = &objective->vectors;
    gk_put_vector(objective, preconditioner->scales, inverse->scales);
    preconditioner->low_rank = inverse->low_rank;
    preconditioner->side = inverse->side;
    if (inverse->factors) {
        size_t size = preconditioner->side * preconditioner->side;
        vectors->ops->put(vectors, preconditioner->factor, inverse->factors, size);
        vectors->ops->put(vectors, preconditioner->transposed_factor, inverse->factors + size,
                          size);
    }
}

static void apply_inverse(const gk_preconditioner *preconditioner, double *target,
                          const double *source) {
    const gk_objective *objective = preconditioner->objective;
    const gk_vectors *vectors = &objective->vectors;
    size_t side = preconditioner->side;
    gk_multiply(objective, target, source, preconditioner->scales);
    if (side > 0) {
        double *scratch = preconditioner->scratch;
        vectors->ops->transform(vectors, scratch, target, preconditioner->transposed_factor, side);
        vectors->ops->transform(vectors, target, scratch, preconditioner->factor, side);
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
