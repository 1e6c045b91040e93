#include "algo/train/solvers/curvature.h"

#include "algo/train/hessian/correlation.h"
#include "algo/train/hessian/hessian_budget.h"
#include "algo/train/hessian/low_rank.h"
#include "algo/train/hessian/probability_floor.h"
#include "algo/train/parameters.h"
#include "common/memory.h"

#include <stdlib.h>

// A run that needs more iterations than this shows that the columns' variances do not describe its
// curvature.
enum { LONG_RUN = 60 };

static const double unnoticed_work = 1e9;

// Starts from the Hessian of a model that ignores the features, if that is cheap and tells more
// than the columns' variances do. A variance is misleading in a column with a far value.
static void choose_first_hessian(gk_curvature *curvature) {
    const double usual_outlier_ratio = 100;
    const gk_train_problem *problem = curvature->problem;
    gk_inverse_hessian *inverse = &curvature->inverse;
    gk_hessian_recipe recipe = gk_cheapest_hessian(problem, problem->total_weight);
    if (recipe.rows == 0 ||
        gk_hessian_work(problem, recipe) >
            fmax(GK_ITERATIONS_PER_HESSIAN * gk_iteration_work(problem), unnoticed_work)) {
        return;
    }
    curvature->is_uncorrelated = problem->outlier_ratio < usual_outlier_ratio &&
                                 gk_columns_are_uncorrelated(problem, recipe.rows);
    if (!curvature->is_uncorrelated) {
        inverse->recipe = recipe;
        gk_prior_parameters(problem, inverse->anchor);
        gk_curvature_compute(curvature);
    }
}

bool gk_has_full_hessian(const gk_curvature *curvature) {
    return curvature->inverse.recipe.rows > 0 && !curvature->inverse.recipe.is_low_rank;
}

// Along a path of penalties the last optimum's Hessians describe the next nearly as well as its own
// would. They only give directions: convergence is judged by a new one.
static void inherit(gk_curvature *curvature, gk_curvature *earlier) {
    gk_inverse_hessian unused = curvature->inverse;
    curvature->inverse = earlier->inverse;
    earlier->inverse = unused;
    gk_class_hessians none = curvature->preconditioner.by_class;
    curvature->preconditioner.by_class = earlier->preconditioner.by_class;
    earlier->preconditioner.by_class = none;
    curvature->is_inherited = true;
    curvature->class_credit =
        earlier->class_credit + earlier->iterations - earlier->class_iteration;
}

gk_curvature gk_curvature_open(gk_objective *objective, const gk_iterate *iterate,
                               gk_solver_kind kind, gk_curvature *earlier) {
    const gk_train_problem *problem = objective->problem;
    gk_curvature curvature = {.problem = problem,
                              .iterate = iterate,
                              .preconditioner = gk_preconditioner_open(objective),
                              .inverse = gk_inverse_hessian_open(problem),
                              .is_newton = kind == GK_SOLVER_AUTO && gk_newton_is_cheap(problem)};
    curvature.preconditioner.by_class.anchor =
        gk_alloc(gk_parameter_count(problem), sizeof(double));
    if (!curvature.is_newton && earlier && gk_has_full_hessian(earlier)) {
        inherit(&curvature, earlier);
    } else if (!curvature.is_newton) {
        choose_first_hessian(&curvature);
    }
    if (!gk_has_full_hessian(&curvature)) {
        gk_curvature_compute(&curvature);
    }
    gk_curvature_install(&curvature);
    return curvature;
}

void gk_curvature_close(gk_curvature *curvature) {
    gk_inverse_hessian_close(&curvature->inverse);
    gk_curvature_drop_classes(curvature);
    free(curvature->preconditioner.by_class.anchor);
}

void gk_curvature_drop_classes(gk_curvature *curvature) {
    gk_class_hessians_drop(&curvature->preconditioner.by_class);
}

void gk_curvature_plan(gk_curvature *curvature, gk_hessian_recipe recipe) {
    recipe.label_floor = recipe.settled > 0 ? 0 : GK_LABEL_PROBABILITY_FLOOR;
    curvature->inverse.recipe = recipe;
    curvature->hessian_iteration = curvature->iterate->iterations;
    gk_get_vector(curvature->preconditioner.objective, curvature->inverse.anchor,
                  curvature->iterate->parameters);
}

void gk_curvature_compute(gk_curvature *curvature) {
    gk_inverse_hessian_compute(&curvature->inverse, curvature->problem);
}

void gk_curvature_install(gk_curvature *curvature) {
    if (curvature->inverse.recipe.is_whole) {
        gk_curvature_drop_classes(curvature);
    }
    gk_preconditioner_install(&curvature->preconditioner, &curvature->inverse);
}

void gk_curvature_renew(gk_curvature *curvature, gk_hessian_recipe recipe) {
    gk_curvature_plan(curvature, recipe);
    gk_curvature_compute(curvature);
    gk_curvature_install(curvature);
}

static double work_so_far(const gk_curvature *curvature) {
    return (double)(curvature->iterate->iterations + 1) * gk_iteration_work(curvature->problem);
}

void gk_curvature_consider_newton(gk_curvature *curvature, size_t steps) {
    curvature->is_newton |= gk_newton_is_affordable(curvature->problem, steps,
                                                    fmax(work_so_far(curvature), unnoticed_work));
}

bool gk_variances_suffice(const gk_curvature *curvature) {
    return curvature->is_uncorrelated && !gk_has_full_hessian(curvature) &&
           curvature->iterate->iterations < LONG_RUN;
}

static bool is_whole(const gk_train_problem *problem, gk_hessian_recipe recipe) {
    return recipe.is_whole || problem->scores == 1;
}

// Computes a Hessian for each class when it is due, and returns whether they are in use. The first
// set may cost as much as all the iterations so far, and each later set half as much as the
// iterations since the last.
static bool renew_classes_if_affordable(gk_curvature *curvature) {
    const gk_train_problem *problem = curvature->problem;
    gk_class_hessians *by_class = &curvature->preconditioner.by_class;
    size_t last = curvature->class_iteration;
    size_t age = curvature->class_credit + curvature->iterate->iterations - last;
    bool is_in_use = by_class->factors != NULL;
    bool can_start =
        last == 0 && gk_has_full_hessian(curvature) && !curvature->inverse.recipe.is_whole;
    if (!(is_in_use || can_start) ||
        age < gk_most((size_t)2 * GK_ITERATIONS_PER_HESSIAN, last / 2)) {
        return is_in_use;
    }
    double work = (double)age * gk_iteration_work(problem) / (is_in_use ? 2 : 1);
    size_t rows = gk_affordable_class_rows(problem, work);
    if (rows > 0) {
        by_class->rows = rows;
        curvature->class_credit = 0;
        curvature->class_iteration = curvature->iterate->iterations;
        gk_get_vector(curvature->preconditioner.objective, by_class->anchor,
                      curvature->iterate->parameters);
        gk_class_hessians_compute(by_class, problem);
    }
    return by_class->factors != NULL;
}

// Computes a new Hessian when it is due. Each may cost half as much as the iterations since the
// last one, and the intervals grow until that is enough for the exact Hessian.
static void renew_if_affordable(gk_curvature *curvature) {
    const gk_train_problem *problem = curvature->problem;
    gk_hessian_recipe last = curvature->inverse.recipe;
    size_t age = curvature->iterate->iterations - curvature->hessian_iteration;
    double work = (double)age * gk_iteration_work(problem) / 2;
    gk_hessian_recipe recipe =
        gk_affordable_hessian(problem, curvature->iterate->value.fit.loss, work);
    if ((!recipe.is_whole && renew_classes_if_affordable(curvature)) ||
        age < (curvature->is_inherited ? LONG_RUN : GK_ITERATIONS_PER_HESSIAN)) {
        return;
    }
    if (recipe.rows == 0 && !gk_has_full_hessian(curvature)) {
        recipe = gk_affordable_low_rank(problem, work);
    }
    bool is_exact = is_whole(problem, recipe) && recipe.rows == gk_row_total(problem);
    bool is_better = recipe.is_whole && problem->scores > 1;
    is_better |= !gk_variances_suffice(curvature) && (recipe.is_whole || !last.is_whole);
    if (recipe.rows > 0 && is_better && (is_exact || age >= curvature->hessian_iteration / 2)) {
        gk_curvature_renew(curvature, recipe);
    }
}

void gk_curvature_renew_if_due(gk_curvature *curvature, bool is_fast) {
    enum { USUAL_NEWTON_STEPS = 8 };
    curvature->iterations = curvature->iterate->iterations;
    if (curvature->iterate->iterations >= LONG_RUN) {
        gk_curvature_consider_newton(curvature, USUAL_NEWTON_STEPS);
    }
    if (curvature->is_newton) {
        gk_curvature_renew(curvature, gk_exact_hessian(curvature->problem));
    } else if (!is_fast) {
        renew_if_affordable(curvature);
    }
}

gk_hessian_recipe gk_next_hessian(const gk_curvature *curvature) {
    if (curvature->is_newton) {
        return gk_exact_hessian(curvature->problem);
    }
    gk_hessian_recipe last = curvature->inverse.recipe;
    gk_hessian_recipe recipe =
        gk_cheapest_hessian(curvature->problem, curvature->iterate->value.fit.loss);
    if (gk_has_full_hessian(curvature)) {
        recipe.rows = gk_most(recipe.rows, last.rows);
        recipe.is_whole = last.is_whole;
    }
    return recipe;
}

bool gk_hessian_is_costly(const gk_curvature *curvature) {
    return !gk_has_full_hessian(curvature) &&
           gk_hessian_work(curvature->problem, gk_next_hessian(curvature)) >
               fmax(work_so_far(curvature), unnoticed_work);
}

static void transfer_classes(gk_curvature *curvature, const gk_snapshot *snapshot) {
    const gk_train_problem *problem = curvature->problem;
    gk_class_hessians *by_class = &curvature->preconditioner.by_class;
    if (!gk_snapshot_section(snapshot, "class-hessians", curvature->class_iteration > 0)) {
        return;
    }
    curvature->class_iteration = gk_snapshot_count(
        snapshot, "class-iteration", curvature->class_iteration, curvature->iterate->iterations);
    by_class->rows =
        gk_snapshot_count(snapshot, "class-rows", by_class->factors ? by_class->rows : 0,
                          gk_affordable_class_rows(problem, INFINITY));
    gk_snapshot_numbers(snapshot, "class-at", by_class->anchor,
                        by_class->rows ? gk_parameter_count(problem) : 0);
    if (snapshot->reader && by_class->rows) {
        gk_class_hessians_compute(by_class, problem);
    }
}

// Only the recipe and the anchor are stored, and reading them computes the rest.
void gk_curvature_transfer(gk_curvature *curvature, const gk_snapshot *snapshot) {
    const gk_train_problem *problem = curvature->problem;
    gk_hessian_recipe *recipe = &curvature->inverse.recipe;
    bool can_be_whole = gk_can_invert_hessian(problem, true);
    curvature->is_newton =
        gk_snapshot_count(snapshot, "newton", curvature->is_newton, can_be_whole);
    curvature->is_uncorrelated =
        gk_snapshot_count(snapshot, "uncorrelated", curvature->is_uncorrelated, 1);
    curvature->hessian_iteration =
        gk_snapshot_count(snapshot, "hessian-iteration", curvature->hessian_iteration,
                          curvature->iterate->iterations);
    recipe->is_low_rank = gk_snapshot_count(snapshot, "hessian-low-rank", recipe->is_low_rank,
                                            gk_low_rank_suits(problem));
    bool can_have_rows = recipe->is_low_rank || gk_can_invert_hessian(problem, false);
    recipe->rows = gk_snapshot_count(snapshot, "hessian-rows", recipe->rows,
                                     can_have_rows ? gk_row_total(problem) : 0);
    recipe->is_whole = gk_snapshot_count(snapshot, "hessian-whole", recipe->is_whole,
                                         recipe->rows > 0 && can_be_whole);
    recipe->negligible = gk_snapshot_number(snapshot, "hessian-negligible", recipe->negligible);
    recipe->settled = gk_snapshot_number(snapshot, "hessian-settled", recipe->settled);
    recipe->label_floor = gk_snapshot_number(snapshot, "hessian-own-chance", recipe->label_floor);
    gk_snapshot_numbers(snapshot, "hessian-at", curvature->inverse.anchor,
                        recipe->rows ? gk_parameter_count(problem) : 0);
    if (snapshot->reader) {
        gk_curvature_compute(curvature);
        gk_curvature_install(curvature);
    }
    transfer_classes(curvature, snapshot);
}
