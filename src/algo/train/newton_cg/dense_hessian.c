#include "algo/train/newton_cg/dense_hessian.h"

#include "algo/train/hessian/hessian_budget.h"
#include "algo/train/hessian/inverse_hessian.h"
#include "common/memory.h"
#include "kernels/cpu/logreg/design.h"
#include "kernels/cpu/simd/product.h"

#include <stdlib.h>

bool gk_dense_hessian_pays(const gk_loss *loss) {
    const double usual_products = 20; // in a step
    const gk_train_problem *problem = loss->problem;
    return loss->kernel == &gk_dense_design_kernel && gk_can_invert_hessian(problem, true) &&
           gk_hessian_work(problem, gk_exact_hessian(problem)) <=
               usual_products * gk_iteration_work(problem);
}

gk_hessian gk_dense_hessian_at(gk_loss *loss, const double *parameters) {
    gk_hessian hessian =
        gk_hessian_estimate(loss->problem, gk_exact_hessian(loss->problem), parameters, NULL);
    for (size_t row = 0; row < hessian.side; row++) {
        for (size_t column = 0; column < row; column++) {
            hessian.matrix[row * hessian.side + column] =
                hessian.matrix[column * hessian.side + row];
        }
    }
    loss->passes++;
    return hessian;
}

static void divide_by_units(const gk_train_problem *problem, double *parameters) {
    for (size_t at = 0; at < gk_parameter_count(problem); at++) {
        double unit = problem->units[at % problem->pitch];
        parameters[at] = unit > 0 ? parameters[at] / unit : 0;
    }
}

double gk_dense_hessian_product(const gk_loss *loss, const gk_hessian *hessian,
                                const double *direction, double *product) {
    size_t side = hessian->side;
    double *given = gk_alloc_zeroed(2 * side, sizeof *given);
    double *result = given + side;
    gk_from_by_column(loss, direction, given);
    divide_by_units(loss->problem, given);
    gk_add_product(gk_isa_best(), &(gk_product){1, side, side, given, side, 1, hessian->matrix,
                                                side, result, side});
    double curvature = gk_host_dot(given, result, side);
    divide_by_units(loss->problem, result);
    gk_to_by_column(loss, result, product);
    free(given);
    return curvature;
}
