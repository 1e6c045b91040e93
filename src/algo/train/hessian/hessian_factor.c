// Forming a Hessian squares the columns' condition number, so it loses any difference between
// columns that is below 1e-7 of their standard deviation, such as that between a start time and an
// end time. Its factor still whitens the columns well enough for a second estimate, made from the
// whitened rows, to find that difference. This is the idea of CholeskyQR2 (Fukaya, Nakatsukasa,
// Yanagisawa and Yamamoto, 2014).
#include "algo/train/hessian/hessian_factor.h"

#include "algo/train/hessian/cholesky.h"
#include "common/memory.h"
#include "kernels/cpu/simd/product.h"
#include "runtime/region.h"

#include <stdlib.h>
#include <string.h>

// Each row of a factor is a direction in which the curvature is 1. Its cancellation is the
// curvature that its terms would have if none of them cancelled, and so measures how much rounding
// is amplified in that direction.
static const double harmful_cancellation = 1e11;
static const double total_cancellation = 1e23; // beyond it, the gradient is rounding error too

typedef struct {
    const gk_train_problem *problem;
    gk_hessian_recipe recipe;
    const double *parameters;
    double *basis;   // a row for each whitened column; NULL for the original columns
    double *damping; // extra curvature for each original column, besides its penalty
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

// Adding one row of parameters to every class leaves the loss as it is. The penalty is taken about
// the classes' mean so that it has the same invariance.
static void add_penalty(const factoring *job, const gk_hessian *hessian) {
    size_t pitch = job->problem->pitch;
    size_t side = hessian->side;
    double mean_share = side > pitch ? (double)pitch / (double)side : 0;
    double *penalty = job->basis ? penalty_in_basis(job) : NULL;
    for (size_t row = 0, own = 0; row < side; row++, own = own + 1 < pitch ? own + 1 : 0) {
        for (size_t first = row - own; first < side; first += pitch) {
            double share = (first <= row) - mean_share;
            double *entries = hessian->matrix + row * side + first;
            for (size_t column = 0; penalty && column < pitch; column++) {
                entries[column] += share * penalty[own * pitch + column];
            }
            entries[own] += penalty ? 0 : share * gk_penalty_in_units(job->problem, own);
        }
    }
    gk_free_big(penalty);
}

// The invariance above makes the matrix singular. Extra curvature for one class in each column
// cures that without changing any difference between classes, and choosing the class with the most
// curvature disturbs the others least.
static void pin_one_class(const gk_hessian *hessian, size_t pitch) {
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
        pin_one_class(hessian, job->problem->pitch);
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

static double cancellation_of(const double *factor, const double *sizes, size_t side, size_t row) {
    double cancellation = 0;
    for (size_t column = 0; column <= row; column++) {
        double term = factor[row * side + column] * sizes[column];
        cancellation += term * term;
    }
    return cancellation;
}

static bool is_ill_conditioned(const double *factor, const double *sizes, size_t side) {
    size_t row = 0;
    while (row < side && cancellation_of(factor, sizes, side, row) < harmful_cancellation) {
        row++;
    }
    return row < side;
}

// Damps the columns that depend exactly on others, as those of a full one-hot group do, so that
// rounding errors do not drive their parameters. `sizes` are those of the basis. Returns whether
// any other column is nearly dependent, which is when whitening helps.
static bool damp_redundant_columns(const factoring *shared, const double *sizes) {
    const double least_damping = 1e-3 / total_cancellation;
    const double damped_cancellation = 1e13;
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
        double first_cancellation = cancellation_of(shared->basis, sizes, pitch, column);
        double cancellation = first_cancellation * factor[at] * factor[at];
        if (cancellation > total_cancellation) {
            shared->damping[column] =
                first_cancellation / damped_cancellation / (shared->basis[at] * shared->basis[at]);
        }
        is_needed |= cancellation > harmful_cancellation && cancellation <= total_cancellation;
    }
    free(whitened_sizes);
    gk_free_big(factor);
    return is_needed;
}

// Sets the job's whitening basis and damping from a first factor. Returns false if whitening would
// not improve on that factor.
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
        is_ill_conditioned(job->basis, sizes, pitch) && damp_redundant_columns(&shared, sizes);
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
    if (is_ill_conditioned(factor, sizes, side) && find_basis(&job, factor, sizes)) {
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
