// Forming a Hessian squares the columns' condition number, so it loses a difference below 1e-7 of
// their spread: that between a start and an end time, say. Its factor still whitens the columns
// well enough for a second estimate, made from whitened rows, to find that difference.
#include "algo/train/hessian/hessian_factor.h"

#include "algo/train/hessian/cholesky.h"
#include "common/memory.h"
#include "kernels/cpu/simd/product.h"
#include "runtime/region.h"

#include <stdlib.h>
#include <string.h>

// A line of a factor is a direction in which the curvature is 1. Its stretch is the curvature that
// its terms would have if none cancelled.
static const double doubtful_stretch = 1e11;
static const double rounding_stretch = 1e23; // beyond it, the gradient is rounding error too

typedef struct {
    const gk_train_problem *problem;
    gk_hessian_recipe recipe;
    const double *parameters;
    double *basis;   // a line for each whitened column; NULL for the columns as they are
    double *damping; // curvature that each of the columns as they are gets besides its penalty
} factoring;

static double *new_square(size_t side) {
    return gk_alloc_big(side, side * sizeof(double));
}

static gk_hessian estimate_loss(const factoring *job) {
    size_t pitch = job->problem->pitch;
    double *transposed = job->basis ? new_square(pitch) : NULL;
    if (job->basis) {
        gk_transpose(job->basis, pitch, pitch, pitch, transposed, pitch);
    }
    gk_hessian hessian =
        gk_hessian_estimate(job->problem, job->recipe, job->parameters, transposed);
    gk_free_big(transposed);

    // A sample may miss a rare column, or every row may be certain. Such a parameter gets the
    // curvature of one row, unless its penalty is known to be all that it has.
    bool is_complete = job->recipe.rows == gk_row_total(job->problem);
    double one_row = job->recipe.settled > 0 ? fmin(job->recipe.settled, 0.25) : 0.25;
    for (size_t at = 0; at < hessian.side; at++) {
        double *curvature = hessian.matrix + at * hessian.side + at;
        bool is_known = is_complete && gk_penalty_in_units(job->problem, at % pitch) > 0x1p-500;
        if (*curvature < 0x1p-500 && !is_known && job->problem->units[at % pitch] > 0) {
            *curvature = one_row;
        }
    }
    return hessian;
}

static double *penalty_in_basis(const factoring *job) {
    size_t pitch = job->problem->pitch;
    double *weighted = new_square(pitch);
    gk_transpose(job->basis, pitch, pitch, pitch, weighted, pitch);
    for (size_t column = 0; column < pitch; column++) {
        double curvature = gk_penalty_in_units(job->problem, column) + job->damping[column];
        for (size_t at = 0; at < pitch; at++) {
            weighted[column * pitch + at] *= curvature;
        }
    }
    double *penalty = new_square(pitch);
    gk_add_product(gk_isa_best(), &(gk_product){pitch, pitch, pitch, job->basis, pitch, 1, weighted,
                                                pitch, penalty, pitch});
    gk_free_big(weighted);
    return penalty;
}

// Adding one line to every class leaves the loss as it is. The penalty is taken about the classes'
// mean so that it does the same.
static void add_penalty(const factoring *job, const gk_hessian *hessian) {
    size_t pitch = job->problem->pitch;
    size_t side = hessian->side;
    double mean_share = side > pitch ? (double)pitch / (double)side : 0;
    double *penalty = job->basis ? penalty_in_basis(job) : NULL;
    for (size_t row = 0, own = 0; row < side; row++, own = own + 1 < pitch ? own + 1 : 0) {
        for (size_t first = row - own; first < side; first += pitch) {
            double share = (first <= row) - mean_share;
            double *line = hessian->matrix + row * side + first;
            for (size_t column = 0; penalty && column < pitch; column++) {
                line[column] += share * penalty[own * pitch + column];
            }
            line[own] += penalty ? 0 : share * gk_penalty_in_units(job->problem, own);
        }
    }
    gk_free_big(penalty);
}

// That leaves the matrix singular. Holding one class in each column cures it without changing any
// difference between classes, and the most curved class disturbs the others least.
static void hold_one_class(const gk_hessian *hessian, size_t pitch) {
    size_t step = hessian->side + 1;
    for (size_t column = 0; column < pitch; column++) {
        size_t held = column;
        for (size_t at = column; at < hessian->side; at += pitch) {
            held = hessian->matrix[at * step] > hessian->matrix[held * step] ? at : held;
        }
        hessian->matrix[held * step] *= 2;
    }
}

static double share_of_class(const factoring *job) {
    return job->recipe.is_whole ? 1 : 1 / (double)job->problem->scores;
}

// Writes the lower triangular F for which F'F inverts the penalised matrix, and the square roots of
// that matrix's diagonal. It releases the Hessian.
static void invert(const factoring *job, gk_hessian *hessian, double *factor, double *sizes) {
    size_t side = hessian->side;
    double share = share_of_class(job);
    for (size_t at = 0; share < 1 && at < side * side; at++) {
        hessian->matrix[at] *= share;
    }
    add_penalty(job, hessian);
    if (side > job->problem->pitch) {
        hold_one_class(hessian, job->problem->pitch);
    }
    double *scales = gk_alloc(side, sizeof *scales);
    for (size_t at = 0; at < side; at++) {
        double curvature = hessian->matrix[at * side + at];
        sizes[at] = curvature > 0 ? sqrt(curvature) : 1;
        scales[at] = 1 / sizes[at];
    }
    gk_scale_to_unit_diagonal(hessian->matrix, side, scales);
    gk_inverse_factor(job->problem->data.rows.spread, hessian->matrix, side, factor);
    for (size_t row = 0; row < side; row++) {
        for (size_t column = 0; column <= row; column++) {
            factor[row * side + column] *= scales[column];
        }
    }
    free(scales);
    gk_hessian_release(hessian);
}

static void estimate_and_invert(const factoring *job, double *factor, double *sizes) {
    gk_hessian hessian = estimate_loss(job);
    invert(job, &hessian, factor, sizes);
}

static double stretch_of(const double *factor, const double *sizes, size_t side, size_t line) {
    double stretch = 0;
    for (size_t column = 0; column <= line; column++) {
        double term = factor[line * side + column] * sizes[column];
        stretch += term * term;
    }
    return stretch;
}

static bool is_in_doubt(const double *factor, const double *sizes, size_t side) {
    size_t line = 0;
    while (line < side && stretch_of(factor, sizes, side, line) < doubtful_stretch) {
        line++;
    }
    return line < side;
}

// Damps the columns that depend on others exactly, as a full one-hot group does, so that rounding
// errors do not drive them. `sizes` are the basis's. Returns whether any others were in doubt.
static bool damp_redundant_columns(const factoring *shared, const double *sizes) {
    const double least_damping = 1e-3 / rounding_stretch;
    const double damped_stretch = 1e13;
    size_t pitch = shared->problem->pitch;
    for (size_t column = 0; column < pitch; column++) {
        shared->damping[column] = least_damping * sizes[column] * sizes[column];
    }
    double *factor = new_square(pitch);
    double *whitened_sizes = gk_alloc(pitch, sizeof *whitened_sizes);
    estimate_and_invert(shared, factor, whitened_sizes);
    bool is_needed = false;
    for (size_t column = 0; column < pitch; column++) {
        size_t at = column * pitch + column;
        double first_stretch = stretch_of(shared->basis, sizes, pitch, column);
        double stretch = first_stretch * factor[at] * factor[at];
        if (stretch > rounding_stretch) {
            shared->damping[column] =
                first_stretch / damped_stretch / (shared->basis[at] * shared->basis[at]);
        }
        is_needed |= stretch > doubtful_stretch && stretch <= rounding_stretch;
    }
    free(whitened_sizes);
    gk_free_big(factor);
    return is_needed;
}

// From a first factor. Returns false if whitening would not improve on it.
static bool find_basis(factoring *job, const double *factor, const double *factor_sizes) {
    size_t pitch = job->problem->pitch;
    factoring shared = *job;
    shared.recipe.is_whole = false;
    job->basis = new_square(pitch);
    job->damping = gk_alloc(pitch, sizeof(double));
    double *sizes = gk_alloc(pitch, sizeof *sizes);
    if (gk_hessian_side(job->problem, job->recipe.is_whole) > pitch) {
        estimate_and_invert(&shared, job->basis, sizes);
    } else {
        memcpy(job->basis, factor, pitch * pitch * sizeof *factor);
        memcpy(sizes, factor_sizes, pitch * sizeof *sizes);
    }
    shared.basis = job->basis;
    shared.damping = job->damping;
    bool is_needed =
        is_in_doubt(job->basis, sizes, pitch) && damp_redundant_columns(&shared, sizes);
    free(sizes);
    return is_needed;
}

static void invert_in_basis(const factoring *job, double *factor, double *sizes) {
    size_t pitch = job->problem->pitch;
    size_t side = gk_hessian_side(job->problem, job->recipe.is_whole);
    double *whitened = new_square(side);
    estimate_and_invert(job, whitened, sizes);
    memset(factor, 0, side * side * sizeof *factor);
    gk_add_product(gk_isa_best(), &(gk_product){side * side / pitch, pitch, pitch, whitened, pitch,
                                                1, job->basis, pitch, factor, pitch});
    gk_free_big(whitened);
}

gk_hessian_factor gk_factor_hessian(const gk_train_problem *problem, gk_hessian_recipe recipe,
                                    const double *parameters, double *factor) {
    factoring job = {problem, recipe, parameters, NULL, NULL};
    gk_hessian hessian = estimate_loss(&job);
    size_t side = hessian.side;
    gk_hessian_factor found = {gk_alloc(side, sizeof(double)),
                               gk_alloc(problem->scores, sizeof(double))};
    memcpy(found.class_shares, hessian.class_shares, problem->scores * sizeof(double));
    for (size_t at = 0; at < side; at++) {
        found.diagonal[at] = hessian.matrix[at * side + at];
    }

    double *sizes = gk_alloc(side, sizeof *sizes);
    invert(&job, &hessian, factor, sizes);
    if (is_in_doubt(factor, sizes, side) && find_basis(&job, factor, sizes)) {
        invert_in_basis(&job, factor, sizes);
    }

    for (size_t at = 0; at < side; at++) {
        sizes[at] = sqrt(share_of_class(&job) * found.diagonal[at] +
                         gk_penalty_in_units(problem, at % problem->pitch));
    }
    for (size_t row = 0; row < side; row++) {
        for (size_t column = 0; column < side; column++) {
            factor[row * side + column] *= sizes[column];
        }
    }
    free(sizes);
    free(job.damping);
    gk_free_big(job.basis);
    return found;
}

void gk_hessian_factor_release(gk_hessian_factor *found) {
    free(found->diagonal);
    free(found->class_shares);
    *found = (gk_hessian_factor){0};
}
