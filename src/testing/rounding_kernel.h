// For tests: the CPU's kernel, made to round below GK_EXACT as the tensor cores do.
#ifndef GK_TESTING_ROUNDING_KERNEL_H
#define GK_TESTING_ROUNDING_KERNEL_H

#include "common/memory.h"
#include "kernels/cpu/logreg/logreg.h"
#include "rows/exact_sum.h"

#include <stdlib.h>

typedef struct {
    gk_logreg_problem problem;
    void *states[GK_EXACT + 1];
    double *rounded_rows[GK_EXACT];
    double *origin;
} rounding_trainer;

static inline const gk_logreg_kernel *exact_kernel(void) {
    return &gk_logreg_cpu_kernels[gk_isa_best()];
}

// Rounds to float16, or to a pair of them, on a scale that just holds `largest`. Far smaller values
// underflow.
static inline double rounded(double value, double largest, gk_precision precision) {
    if (value == 0 || !isfinite(value) || !isfinite(largest)) {
        return value;
    }
    int last_bit = ilogb(value) - (precision == GK_ROUGH ? 10 : 21);
    int lowest_bit = ilogb(largest) - 38;
    int bit = last_bit > lowest_bit ? last_bit : lowest_bit;
    return ldexp(nearbyint(ldexp(value, -bit)), bit);
}

static inline void *open_rounding(const gk_logreg_problem *problem) {
    rounding_trainer *trainer = gk_alloc_zeroed(1, sizeof *trainer);
    size_t width = problem->rows.width;
    trainer->problem = *problem;
    trainer->origin = gk_alloc_zeroed(width, sizeof(double));
    trainer->states[GK_EXACT] = exact_kernel()->open(problem);
    for (gk_precision precision = GK_ROUGH; precision < GK_EXACT; precision++) {
        double *values = gk_alloc(problem->rows.count, width * sizeof *values);
        for (size_t at = 0; at < problem->rows.count * width; at++) {
            size_t column = at % width;
            double value = gk_rows_value(&problem->rows, at / width, column);
            values[at] =
                rounded(value - problem->centre[column], problem->reach[column], precision);
        }
        gk_logreg_problem copy = *problem;
        copy.rows.values = trainer->rounded_rows[precision] = values;
        copy.rows.type = GK_FLOAT64;
        copy.centre = trainer->origin;
        trainer->states[precision] = exact_kernel()->open(&copy);
    }
    return trainer;
}

static inline void close_rounding(void *state) {
    rounding_trainer *trainer = state;
    for (gk_precision precision = GK_ROUGH; precision <= GK_EXACT; precision++) {
        exact_kernel()->close(trainer->states[precision]);
    }
    free(trainer->rounded_rows[GK_ROUGH]);
    free(trainer->rounded_rows[GK_FINE]);
    free(trainer->origin);
    free(trainer);
}

// The coefficients share one scale, once each is multiplied by its column's reach.
static inline double *rounded_parameters(const gk_logreg_problem *problem, gk_precision precision,
                                         const double *parameters, size_t length) {
    size_t pitch = gk_logreg_pitch(problem);
    double largest = 0;
    for (size_t at = 0; at < length; at++) {
        double reach = at % pitch < problem->rows.width ? problem->reach[at % pitch] : 0;
        largest = fmax(largest, fabs(parameters[at]) * reach);
    }
    double *copy = gk_alloc(length, sizeof *copy);
    for (size_t at = 0; at < length; at++) {
        double reach = at % pitch < problem->rows.width ? problem->reach[at % pitch] : 0;
        copy[at] =
            reach > 0 ? rounded(parameters[at], largest / reach, precision) : (float)parameters[at];
    }
    return copy;
}

// Rounding each residual leaves an error in their sum that does not shrink with the gradient.
static inline void blur_gradient(const gk_logreg_problem *problem, gk_precision precision,
                                 double loss, double *gradient, size_t length) {
    size_t pitch = gk_logreg_pitch(problem);
    double error =
        (precision == GK_ROUGH ? 0x1p-12 : 0x1p-23) * sqrt(loss / (double)problem->classes);
    for (size_t at = 0; at < length; at++) {
        size_t column = at % pitch;
        double size = column < problem->rows.width ? problem->reach[column] / 4
                                                   : column == problem->rows.width;
        gk_random noise = {(uint64_t)gk_bits_of(gradient[at]), 0};
        gradient[at] = rounded(gradient[at], gradient[at], GK_FINE) +
                       error * size * (2 * gk_random_unit(&noise) - 1);
    }
}

static inline gk_fit evaluate_rounding(void *state, gk_precision precision,
                                       const double *parameters, double *gradient) {
    const rounding_trainer *trainer = state;
    const gk_logreg_problem *problem = &trainer->problem;
    if (precision == GK_EXACT) {
        return exact_kernel()->evaluate(trainer->states[GK_EXACT], GK_EXACT, parameters, gradient);
    }
    size_t length = gk_score_count(problem->classes) * gk_logreg_pitch(problem);
    double *copy = rounded_parameters(problem, precision, parameters, length);
    gk_fit fit = exact_kernel()->evaluate(trainer->states[precision], GK_EXACT, copy, gradient);
    free(copy);
    if (gradient) {
        blur_gradient(problem, precision, fit.loss, gradient, length);
    }
    return fit;
}

static const gk_logreg_kernel rounding_kernel = {.vectors = &gk_cpu_vector_ops,
                                                 .roughest = GK_ROUGH,
                                                 .open = open_rounding,
                                                 .close = close_rounding,
                                                 .evaluate = evaluate_rounding};

#endif
