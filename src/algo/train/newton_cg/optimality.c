#include "algo/train/newton_cg/optimality.h"

#include "algo/train/newton_cg/pieces.h"
#include "common/memory.h"

#include <stdlib.h>

typedef struct {
    const gk_loss *loss;
    const gk_newton_system *system;
    double intercept_slope; // the norm of the gradient over the intercepts
} setting_up;

static double penalty_of(double root, double l1_weight, double parameter) {
    return (root * parameter) * (root * parameter) / 2 + l1_weight * fabs(parameter);
}

// The derivative of the smooth part plus the L1 penalty's subgradient that brings it nearest to 0.
static double least_subgradient(double slope, double parameter, double l1_weight) {
    if (parameter != 0) {
        return slope + copysign(l1_weight, parameter);
    }
    return fabs(slope) <= l1_weight ? 0 : slope - copysign(l1_weight, slope);
}

// Returns the penalty, twice the gain, twice the L2 gap, and the greatest violation as a share of
// its L1 weight.
//
// The two gaps are duality gaps, which hold where the intercepts are optimal. Moving the intercepts
// there would change a column's slope by up to about its deviation times theirs, so that is added.
static gk_totals set_up_columns(const void *context, size_t begin, size_t end) {
    const setting_up *job = context;
    const gk_train_problem *problem = job->loss->problem;
    const gk_newton_system system = *job->system;
    size_t lanes = job->loss->lanes;
    gk_totals totals = {0};
    for (size_t column = begin; column < end; column++) {
        double root = system.roots[column];
        double l1_weight = system.l1_weights[column];
        double unit = problem->units[column];
        double penalty = gk_penalty_in_units(problem, column);
        bool is_bounded = unit > 0 && column < problem->data.rows.width;
        double drift = problem->deviations[column] * job->intercept_slope;
        double inverse_root = is_bounded && root > 0 ? 1 / root : 0;
        double squares = drift * inverse_root * (drift * inverse_root);
        double steepest = 0;
        for (size_t at = column * lanes; at < column * lanes + problem->scores; at++) {
            double parameter = system.parameters[at];
            double slope = system.descent[at] + root * (root * parameter);
            slope = unit > 0 ? least_subgradient(slope, parameter, l1_weight) : 0;
            system.descent[at] = -slope;
            if (l1_weight > 0 && parameter == 0 && slope == 0) {
                system.scales[at] = 0;
                continue;
            }
            double curvature = GK_DIAGONAL_SHARE * system.scales[at] + penalty;
            system.scales[at] = unit / sqrt(curvature > 0x1p-200 ? curvature : 0x1p-200);
            totals.sums[0] += penalty_of(root, l1_weight, parameter);
            totals.sums[1] += (slope * system.scales[at]) * (slope * system.scales[at]);
            squares += (slope * inverse_root) * (slope * inverse_root);
            steepest = fabs(slope) > steepest ? fabs(slope) : steepest;
        }
        totals.sums[2] += squares;
        if (is_bounded && l1_weight > 0 && steepest + drift > totals.most * l1_weight) {
            totals.most = (steepest + drift) / l1_weight;
        }
    }
    return totals;
}

// A column's slopes sum to zero over the scores, unless it has an L1 penalty. No step can remove
// what rounding leaves of that sum, so conjugate gradients would never finish.
static gk_totals balance_columns(const void *context, size_t begin, size_t end) {
    const setting_up *job = context;
    size_t scores = job->loss->problem->scores;
    for (size_t column = begin; column < end; column++) {
        double *descent = job->system->descent + column * job->loss->lanes;
        double mean = 0;
        for (size_t score = 0; score < scores; score++) {
            mean += descent[score];
        }
        mean = job->system->l1_weights[column] == 0 ? mean / (double)scores : 0;
        for (size_t score = 0; score < scores; score++) {
            descent[score] -= mean;
        }
    }
    return (gk_totals){0};
}

gk_optimality gk_set_up_newton_system(gk_loss *loss, const gk_newton_system *system,
                                      double loss_value) {
    const gk_train_problem *problem = loss->problem;
    size_t width = problem->data.rows.width;
    gk_loss_gradient(loss, system->descent);
    gk_loss_diagonal(loss, system->scales);
    setting_up job = {loss, system, 0};
    double intercept_gain = 0;
    for (size_t at = width * loss->lanes;
         problem->units[width] > 0 && at < width * loss->lanes + problem->scores; at++) {
        double slope = system->descent[at];
        job.intercept_slope = hypot(job.intercept_slope, slope);
        intercept_gain += slope * slope / fmax(system->scales[at], 0x1p-200);
    }
    gk_totals totals = gk_total_over_pieces(width + 1, 4 * loss->lanes, set_up_columns, &job);
    if (problem->scores > 1) {
        gk_total_over_pieces(width + 1, loss->lanes, balance_columns, &job);
    }
    double objective = loss_value + totals.sums[0];
    // The optimum's L1 penalty and this point's are each at most the objective, hence the 2.
    return (gk_optimality){
        .objective = objective,
        .gain = GK_DIAGONAL_SHARE * totals.sums[1] / 2 / objective,
        .l2_gap = problem->has_l2 ? (totals.sums[2] / 2 + intercept_gain) / objective : INFINITY,
        .l1_gap = problem->has_l1 ? 2 * totals.most + intercept_gain / objective : INFINITY};
}

double gk_rounding_of_scores(const gk_loss *loss, const gk_newton_system *system) {
    double size = 0;
    for (size_t at = 0; at < system->design.columns * loss->lanes; at++) {
        size += fabs(system->parameters[at]) * loss->problem->deviations[at / loss->lanes];
    }
    return 0x1p-52 * size;
}

// A column that occurs in one class only has its optimum far away, or has none. Its coefficient may
// stop once its rows have no loss left, and it has no penalty to speak of. This sums both over the
// parameters that `fail`.
static double most_to_gain(gk_loss *loss, const gk_newton_system *system, const bool *fails,
                           double *scratch) {
    gk_loss_gradient_terms(loss, GK_PRESENCES, scratch);
    double sum = 0;
    for (size_t at = 0; at < system->design.columns * loss->lanes; at++) {
        size_t column = at / loss->lanes;
        sum += fails[at]
                   ? scratch[at] + penalty_of(system->roots[column], system->l1_weights[column],
                                              system->parameters[at])
                   : 0;
    }
    return sum;
}

bool gk_is_stationary(gk_loss *loss, const gk_newton_system *system, double backward_error,
                      double negligible, double *scratch) {
    size_t length = system->design.columns * loss->lanes;
    bool *fails = gk_alloc(length, sizeof *fails);
    bool has_failure = false;
    gk_loss_gradient_terms(loss, GK_MAGNITUDES, scratch);
    for (size_t at = 0; at < length; at++) {
        has_failure |= fails[at] = !(fabs(system->descent[at]) <= backward_error * scratch[at]);
    }
    bool is_stationary = !has_failure || most_to_gain(loss, system, fails, scratch) <= negligible;
    free(fails);
    return is_stationary;
}
