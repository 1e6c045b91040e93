// The two-loop recursion (Nocedal and Wright, Numerical Optimization, algorithm 7.4) runs on stored
// dot products, so that a direction costs a few trips to the device however many pairs there are.
#include "algo/train/solvers/lbfgs.h"

#include <string.h>

_Static_assert(GK_MOST_PAIRS + 1 <= (int)GK_MOST_TERMS, "a direction is one combination");

// More pairs always help, so keep what costs little beside a pass and fits in a gigabyte.
static size_t capacity_for(const gk_train_problem *problem) {
    size_t by_time = gk_most(gk_row_total(problem) / 200, 16);
    size_t by_memory = ((size_t)1 << 26) / gk_parameter_count(problem);
    return gk_clamp(gk_least(by_time, by_memory), 5, GK_MOST_PAIRS);
}

size_t gk_lbfgs_storage(const gk_train_problem *problem) {
    return 2 * capacity_for(problem) * gk_parameter_count(problem);
}

void gk_lbfgs_open(gk_lbfgs *memory, gk_objective *objective) {
    memory->objective = objective;
    memory->capacity = capacity_for(objective->problem);
    memory->count = 0;
    for (size_t pair = 0; pair < memory->capacity; pair++) {
        memory->steps[pair] = gk_take_vector(objective);
        memory->changes[pair] = gk_take_vector(objective);
    }
}

static void dot_with_each(const gk_lbfgs *memory, const double *vector, double *const *others,
                          double *results) {
    const gk_vectors *vectors = &memory->objective->vectors;
    gk_vector_pair pairs[GK_MOST_PAIRS];
    for (size_t pair = 0; pair < memory->count; pair++) {
        pairs[pair] = (gk_vector_pair){vector, others[pair]};
    }
    if (memory->count > 0) {
        vectors->ops->dots(vectors, pairs, memory->count, results);
    }
}

static void forget_oldest(gk_lbfgs *memory) {
    double *step = memory->steps[0];
    double *change = memory->changes[0];
    memory->count--;
    for (size_t pair = 0; pair < memory->count; pair++) {
        memory->steps[pair] = memory->steps[pair + 1];
        memory->changes[pair] = memory->changes[pair + 1];
        memcpy(memory->products[pair], memory->products[pair + 1] + 1, (pair + 1) * sizeof(double));
    }
    memory->steps[memory->count] = step;
    memory->changes[memory->count] = change;
}

void gk_lbfgs_remember(gk_lbfgs *memory, const double *direction, double length,
                       const double *old_gradient, const double *new_gradient) {
    const gk_vectors *vectors = &memory->objective->vectors;
    if (memory->count == memory->capacity) {
        forget_oldest(memory);
    }
    size_t last = memory->count++;
    vectors->ops->combine(vectors, memory->steps[last], &(gk_term){length, direction, NULL}, 1);
    gk_add_scaled(memory->objective, memory->changes[last], new_gradient, -1, old_gradient);
    dot_with_each(memory, memory->changes[last], memory->steps, memory->products[last]);
    if (!(memory->products[last][last] > 0 && isfinite(memory->products[last][last]))) {
        memory->count--; // rounding has hidden the curvature
    }
}

// Returns the factor that makes the preconditioner match the curvature along the last step.
static double size_of_preconditioner(const gk_lbfgs *memory,
                                     const gk_preconditioner *preconditioner, double *scratch) {
    if (memory->count == 0) {
        return 1;
    }
    size_t last = memory->count - 1;
    double square = gk_preconditioned_square(preconditioner, memory->changes[last], scratch);
    return square > 0 ? memory->products[last][last] / square : 1;
}

void gk_lbfgs_direction(const gk_lbfgs *memory, const gk_preconditioner *preconditioner,
                        const double *gradient, double *direction) {
    const gk_vectors *vectors = &memory->objective->vectors;
    size_t count = memory->count;
    double size = size_of_preconditioner(memory, preconditioner, direction);
    double dots[GK_MOST_PAIRS] = {0};
    double shares[GK_MOST_PAIRS] = {0};
    gk_term terms[GK_MOST_PAIRS + 1];

    dot_with_each(memory, gradient, memory->steps, dots);
    for (size_t pair = count; pair-- > 0;) {
        for (size_t later = pair + 1; later < count; later++) {
            dots[pair] -= shares[later] * memory->products[later][pair];
        }
        shares[pair] = dots[pair] / memory->products[pair][pair];
        terms[pair] = (gk_term){-shares[pair], memory->changes[pair], NULL};
    }
    terms[count] = (gk_term){1, gradient, NULL};
    vectors->ops->combine(vectors, direction, terms, count + 1);

    gk_precondition(preconditioner, direction, direction);

    dot_with_each(memory, direction, memory->changes, dots);
    for (size_t pair = 0; pair < count; pair++) {
        double dot = size * dots[pair];
        for (size_t earlier = 0; earlier < pair; earlier++) {
            dot += shares[earlier] * memory->products[pair][earlier];
        }
        shares[pair] -= dot / memory->products[pair][pair];
        terms[pair] = (gk_term){-shares[pair], memory->steps[pair], NULL};
    }
    terms[count] = (gk_term){-size, direction, NULL};
    vectors->ops->combine(vectors, direction, terms, count + 1);
}

void gk_lbfgs_transfer(gk_lbfgs *memory, const gk_snapshot *snapshot) {
    memory->count = gk_snapshot_count(snapshot, "pairs", memory->count, memory->capacity);
    for (size_t pair = 0; pair < memory->count; pair++) {
        gk_snapshot_vector(snapshot, "step", memory->steps[pair]);
        gk_snapshot_vector(snapshot, "change", memory->changes[pair]);
        gk_snapshot_numbers(snapshot, "products", memory->products[pair], pair + 1);
    }
}
