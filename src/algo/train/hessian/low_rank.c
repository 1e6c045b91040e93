// The Sherman-Morrison-Woodbury identity. With B from gk_hessian_rows, scaled so that the penalty
// is I, the inverse of I + B'B is I - B' (I + BB')^-1 B.
#include "algo/train/hessian/low_rank.h"

#include "algo/train/hessian/cholesky.h"
#include "common/memory.h"
#include "kernels/cpu/simd/product.h"
#include "runtime/region.h"

#include <string.h>

enum { MOST_ROWS = 4096, MOST_VALUES = 1 << 27 };

bool gk_low_rank_suits(const gk_train_problem *problem) {
    size_t rows = gk_row_total(problem);
    return problem->penalised && rows < problem->data.rows.width && rows <= MOST_ROWS &&
           rows * problem->pitch <= MOST_VALUES;
}

static size_t rank_of(const gk_train_problem *problem) {
    return gk_pitch_for(gk_row_total(problem));
}

// Scales the columns of B so that the penalty is I, and writes D. The identity subtracts nearly
// equal numbers, so a penalty far below the rows' curvature is first raised.
static void scale_rows(const gk_train_problem *problem, double *rows, double *scales) {
    const double least_penalty = 1e-9; // as a share of that curvature
    size_t pitch = problem->pitch;
    size_t values = rank_of(problem) * pitch;
    double share = 1 / (double)problem->scores;
    memset(scales, 0, pitch * sizeof *scales);
    for (size_t at = 0; at < values; at++) {
        scales[at % pitch] += share * rows[at] * rows[at];
    }
    for (size_t column = 0; column < pitch; column++) {
        double penalty = gk_penalty_in_units(problem, column) + least_penalty * scales[column];
        scales[column] = penalty > 0 ? 1 / sqrt(penalty) : 0;
    }
    for (size_t at = 0; at < values; at++) {
        rows[at] *= sqrt(share) * scales[at % pitch];
    }
    for (size_t at = gk_parameter_count(problem); at-- > 0;) {
        scales[at] = scales[at % pitch] * problem->units[at % pitch];
    }
}

// Writes the F for which F'F is the inverse of I + BB'.
static void invert_products(size_t rank, size_t pitch, const double *rows, const double *transposed,
                            double *factor) {
    double *products = gk_alloc_big(rank + 1, rank * sizeof(double));
    double *scales = products + rank * rank;
    gk_add_product(gk_isa_best(), &(gk_product){rank, rank, pitch, rows, pitch, 1, transposed, rank,
                                                products, rank});
    for (size_t at = 0; at < rank; at++) {
        scales[at] = 1 / sqrt(products[at * rank + at] += 1);
    }
    for (size_t at = 0; at < rank * rank; at++) {
        products[at] *= scales[at / rank] * scales[at % rank];
    }
    gk_inverse_factor(NULL, products, rank, factor);
    for (size_t at = 0; at < rank * rank; at++) {
        factor[at] *= scales[at % rank];
    }
    gk_free_big(products);
}

static void transpose(const double *from, size_t height, size_t width, double *to) {
    size_t from_step = width;
    size_t to_step = height;
    gk_transpose(from, height, width, from_step, to, to_step);
}

// The result holds Q and then its transpose.
double *gk_low_rank_inverse(const gk_train_problem *problem, gk_hessian_recipe recipe,
                            const double *parameters, double *scales) {
    size_t pitch = problem->pitch;
    size_t rank = rank_of(problem);
    double *rows = gk_hessian_rows(problem, recipe, parameters);
    scale_rows(problem, rows, scales);
    double *low_rank = gk_alloc_big(2 * rank, pitch * sizeof(double));
    double *transposed = low_rank + rank * pitch;
    double *factor = gk_alloc_big(rank, rank * sizeof(double));
    transpose(rows, rank, pitch, transposed);
    invert_products(rank, pitch, rows, transposed, factor);
    gk_add_product(gk_isa_best(),
                   &(gk_product){rank, pitch, rank, factor, rank, 1, rows, pitch, low_rank, pitch});
    transpose(low_rank, rank, pitch, transposed);
    gk_free_big(factor);
    gk_free_big(rows);
    return low_rank;
}

void gk_low_rank_apply(const gk_train_problem *problem, const double *low_rank, double *vector) {
    size_t pitch = problem->pitch;
    size_t rank = rank_of(problem);
    size_t scores = problem->scores;
    double *shares = gk_alloc_big(scores, rank * sizeof *shares);
    gk_add_product(gk_isa_best(), &(gk_product){scores, rank, pitch, vector, pitch, 1,
                                                low_rank + rank * pitch, rank, shares, rank});
    for (size_t at = 0; at < scores * rank; at++) {
        shares[at] = -shares[at];
    }
    gk_add_product(gk_isa_best(), &(gk_product){scores, pitch, rank, shares, rank, 1, low_rank,
                                                pitch, vector, pitch});
    gk_free_big(shares);
}
