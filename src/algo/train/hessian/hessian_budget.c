#include "algo/train/hessian/hessian_budget.h"

#include "algo/train/hessian/inverse_hessian.h"
#include "algo/train/hessian/low_rank.h"

double gk_cpu_pass_work(size_t rows, size_t width, size_t classes) {
    const double work_per_loaded_value = 16;
    const double work_per_probability = 100;
    double scores = (double)gk_score_count(classes);
    return (double)rows * ((double)(width + 1) * (2 * scores + work_per_loaded_value) +
                           (scores + 2) * work_per_probability);
}

double gk_iteration_work(const gk_train_problem *problem) {
    const double work_per_parameter = 400; // for the solver's own vectors
    const double gpu_latency_work = 3e7;
    const gk_logreg_problem *data = &problem->data;
    double work = gk_cpu_pass_work(gk_row_total(problem), data->rows.width, data->classes) +
                  work_per_parameter * (double)gk_parameter_count(problem);
    double gpu_speed_up = data->classes > 64 ? 1000 : 100;
    return data->gpu ? work / gpu_speed_up + gpu_latency_work : work;
}

gk_hessian_recipe gk_exact_hessian(const gk_train_problem *problem) {
    return (gk_hessian_recipe){.rows = gk_row_total(problem), .is_whole = true};
}

// The host's threads sleep while its card works, and waking them for a Hessian takes time.
static double work_to_wake_the_host(const gk_train_problem *problem) {
    return problem->data.gpu ? 5e8 : 0;
}

bool gk_newton_is_affordable(const gk_train_problem *problem, size_t steps, double work) {
    double each =
        gk_hessian_work(problem, gk_exact_hessian(problem)) + work_to_wake_the_host(problem);
    return gk_can_invert_hessian(problem, true) && (double)steps * each <= work;
}

bool gk_newton_is_cheap(const gk_train_problem *problem) {
    const double unnoticed_work = 2e7;
    gk_hessian_recipe newton = gk_exact_hessian(problem);
    return gk_can_invert_hessian(problem, true) &&
           gk_hessian_work(problem, newton) <= fmax(3 * gk_iteration_work(problem), unnoticed_work);
}

// The smallest useful sample. Unless it has a few uncertain rows for each column, the estimate is
// mostly noise.
static gk_hessian_recipe least_useful(const gk_train_problem *problem, double loss, bool is_whole) {
    const double rows_per_column = 4;
    if (!gk_can_invert_hessian(problem, is_whole)) {
        return (gk_hessian_recipe){0};
    }
    double uncertain_share = fmin(fmax(2 * loss / problem->total_weight, 1e-9), 1);
    double wanted = rows_per_column * (double)gk_most(gk_hessian_side(problem, is_whole), 256);
    double rows = fmin(wanted / uncertain_share, (double)gk_row_total(problem));
    return (gk_hessian_recipe){.rows = (size_t)rows,
                               .is_whole = is_whole,
                               .negligible =
                                   uncertain_share / 20 * fmin(1, rows * uncertain_share / wanted)};
}

gk_hessian_recipe gk_cheapest_hessian(const gk_train_problem *problem, double loss) {
    return least_useful(problem, loss, false);
}

gk_hessian_recipe gk_affordable_low_rank(const gk_train_problem *problem, double work) {
    size_t rows = gk_row_total(problem);
    double needed = 2 * (double)rows * (double)rows * (double)problem->pitch;
    bool is_possible =
        gk_low_rank_suits(problem) && needed + work_to_wake_the_host(problem) <= work;
    return (gk_hessian_recipe){.rows = is_possible ? rows : 0, .is_low_rank = is_possible};
}

gk_hessian_recipe gk_affordable_hessian(const gk_train_problem *problem, double loss, double work) {
    work -= work_to_wake_the_host(problem);
    gk_hessian_recipe recipe = least_useful(problem, loss, true);
    if (recipe.rows == 0 || gk_hessian_work(problem, recipe) > work) {
        recipe = least_useful(problem, loss, false);
    }
    if (recipe.rows == 0 || gk_hessian_work(problem, recipe) > work) {
        return (gk_hessian_recipe){0};
    }
    for (gk_hessian_recipe larger = recipe; gk_hessian_work(problem, larger) <= work;) {
        recipe = larger;
        if (recipe.rows == gk_row_total(problem)) {
            break;
        }
        larger.rows = gk_least(recipe.rows + recipe.rows / 4 + 1, gk_row_total(problem));
    }
    return recipe;
}
