#include "algo/train/objective.h"

#include "common/memory.h"
#include "device/row_blocks.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

static bool open_vectors(gk_objective *objective, const gk_train_problem *problem,
                         const gk_logreg_kernel *kernel, size_t storage) {
    *objective = (gk_objective){
        .problem = problem,
        .kernel = kernel,
        .vectors = {.ops = kernel->vectors,
                    .gpu = problem->data.gpu,
                    .rows = problem->scores,
                    .pitch = problem->pitch,
                    .storage_size = gk_size_sum(storage, 2 * gk_parameter_count(problem)),
                    .spread = problem->data.rows.spread}};
    return kernel->vectors->open(&objective->vectors);
}

static void put_roots(gk_objective *objective) {
    const gk_train_problem *problem = objective->problem;
    size_t length = gk_parameter_count(problem);
    objective->roots = gk_take_vector(objective);
    objective->scratch = gk_take_vector(objective);
    double *roots = gk_alloc(length, sizeof *roots);
    for (size_t first = 0; first < length; first += problem->pitch) {
        memcpy(roots + first, problem->roots, problem->pitch * sizeof *roots);
    }
    gk_put_vector(objective, objective->roots, roots);
    free(roots);
}

bool gk_objective_open(gk_objective *objective, const gk_train_problem *problem,
                       const gk_logreg_kernel *kernel, size_t storage) {
    if (!open_vectors(objective, problem, kernel, storage)) {
        return false;
    }
    objective->state = kernel->open(&problem->data);
    if (!objective->state) {
        kernel->vectors->close(&objective->vectors);
        return false;
    }
    put_roots(objective);
    return true;
}

void gk_objective_open_on(gk_objective *objective, const gk_train_problem *problem,
                          const gk_logreg_kernel *kernel, void *state, size_t storage) {
    open_vectors(objective, problem, kernel, storage);
    objective->state = state;
    put_roots(objective);
}

void gk_objective_reset(gk_objective *objective) {
    gk_vectors *vectors = &objective->vectors;
    vectors->ops->close(vectors);
    gk_require_room(vectors->ops->open(vectors));
    objective->storage_taken = objective->evaluations = 0;
    put_roots(objective);
}

void gk_objective_close(gk_objective *objective) {
    objective->kernel->close(objective->state);
    objective->vectors.ops->close(&objective->vectors);
}

double *gk_take_values(gk_objective *objective, size_t count) {
    double *values = objective->vectors.storage + objective->storage_taken;
    objective->storage_taken += count;
    assert(objective->storage_taken <= objective->vectors.storage_size);
    return values;
}

double *gk_take_vector(gk_objective *objective) {
    return gk_take_values(objective, gk_vector_length(&objective->vectors));
}

void gk_put_vector(const gk_objective *objective, double *vector, const double *host) {
    const gk_vectors *vectors = &objective->vectors;
    vectors->ops->put(vectors, vector, host, gk_vector_length(vectors));
}

void gk_get_vector(const gk_objective *objective, double *host, const double *vector) {
    const gk_vectors *vectors = &objective->vectors;
    vectors->ops->get(vectors, host, vector, gk_vector_length(vectors));
}

void gk_add_scaled(const gk_objective *objective, double *target, const double *a, double factor,
                   const double *b) {
    const gk_term terms[] = {{1, a, NULL}, {factor, b, NULL}};
    objective->vectors.ops->combine(&objective->vectors, target, terms, 2);
}

void gk_multiply(const gk_objective *objective, double *target, const double *a, const double *b) {
    objective->vectors.ops->combine(&objective->vectors, target, &(gk_term){1, a, b}, 1);
}

double gk_dot(const gk_objective *objective, const double *a, const double *b) {
    double dot = 0;
    objective->vectors.ops->dots(&objective->vectors, &(gk_vector_pair){a, b}, 1, &dot);
    return dot;
}

gk_value gk_evaluate(gk_objective *objective, gk_precision precision, const double *parameters,
                     double *gradient) {
    objective->evaluations++;
    gk_fit fit = objective->kernel->evaluate(objective->state, precision, parameters, gradient);
    double *rooted = objective->scratch;
    gk_multiply(objective, rooted, parameters, objective->roots);
    if (gradient) {
        const gk_term terms[] = {{1, gradient, NULL}, {1, rooted, objective->roots}};
        objective->vectors.ops->combine(&objective->vectors, gradient, terms, 2);
    }
    return (gk_value){fit.loss + gk_dot(objective, rooted, rooted) / 2, fit};
}
