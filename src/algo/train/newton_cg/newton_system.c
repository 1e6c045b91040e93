#include "algo/train/newton_cg/newton_system.h"

#include "algo/train/newton_cg/pieces.h"
#include "rows/simd.h"

#include <string.h>

enum { MOST_CG_ITERATIONS = 1000, MOST_FACES = 10, MOST_BACKTRACKS = 20 };

typedef struct {
    gk_loss *loss;
    gk_newton_system system;
    gk_newton_room room;
    size_t lanes;
    size_t scores;
    bool has_l1;
    double *step; // so far; the system's `descent` is kept as minus the model's gradient there

    // Conjugate gradients' own. Without an L1 penalty they are `step` and `descent` themselves.
    double *solution;
    double *residual;
    double radius; // squared, like every norm here; see run_conjugate_gradients
    double alpha;
    double beta;
} solving;

static gk_totals over_columns(const solving *job, gk_piece_function *function) {
    return gk_total_over_pieces(job->system.design.columns, job->lanes, function, job);
}

// By the loss's Hessian. Returns the curvature along the direction.
static double multiply_direction(const solving *job) {
    const gk_newton_system *system = &job->system;
    const gk_newton_room *room = &job->room;
    if (system->sparse_hessian) {
        return gk_sparse_hessian_product(system->sparse_hessian, room->direction, room->product);
    }
    if (system->dense_hessian) {
        return gk_dense_hessian_product(job->loss, system->dense_hessian, room->direction,
                                        room->product);
    }
    return gk_loss_hessian_product(job->loss, system->design, room->direction, room->product);
}

// Whether moving a parameter by `change` from `step` takes it out of its orthant. One at zero is
// free only in the first face, where `descent` still shows which way it enters.
static inline bool crosses_zero(const solving *job, size_t at, double change) {
    double value = job->system.parameters[at] + job->step[at];
    return (value != 0 ? value : job->system.descent[at]) * (value + change) < 0;
}

// Returns the norm of the residual under the preconditioner, and that of the free parameters under
// its inverse.
static gk_totals start_columns(const void *context, size_t begin, size_t end) {
    const solving job = *(const solving *)context;
    gk_totals totals = {0};
    for (size_t at = begin * job.lanes; at < end * job.lanes; at++) {
        job.solution[at] = job.room.direction[at] = 0;
        job.residual[at] = job.system.descent[at];
        double scaled = job.system.scales[at] * job.residual[at];
        totals.sums[0] += scaled * scaled;
        if (job.has_l1 && job.system.scales[at] > 0) {
            scaled = job.system.parameters[at] / job.system.scales[at];
            totals.sums[1] += scaled * scaled;
        }
    }
    return totals;
}

// direction = preconditioned residual + beta * direction. Returns the penalty's curvature along it.
//
// Adding the same number to all of a column's scores changes only the penalty. Unless that is L1,
// the optimum's scores sum to zero, so directions are projected to do the same.
static inline __attribute__((always_inline)) gk_totals turn(const solving *job, size_t begin,
                                                            size_t end, size_t lanes) {
    const double *restrict scales = job->system.scales;
    const double *restrict residual = job->residual;
    double *restrict direction = job->room.direction;
    double beta = job->beta;
    double curvature = 0;
    for (size_t column = begin; column < end; column++) {
        size_t first = column * lanes;
        size_t stop = first + (lanes == 1 ? 1 : job->scores);
        double root = job->system.roots[column];
        double mean = 0;
        if (lanes > 1 && job->system.l1_weights[column] == 0) {
            gk_f64x4 sum = {0};
            for (size_t at = first; at < first + lanes; at += 4) {
                gk_f64x4 scale = *(const gk_f64x4 *)(scales + at);
                sum += scale * (scale * *(const gk_f64x4 *)(residual + at));
            }
            mean = ((sum[0] + sum[1]) + (sum[2] + sum[3])) / (double)job->scores;
        }
        gk_f64x4 squares = {0};
        size_t at = first;
        for (; at + 4 <= stop; at += 4) {
            gk_f64x4 scale = *(const gk_f64x4 *)(scales + at);
            gk_f64x4 *turned = (gk_f64x4 *)(direction + at);
            *turned = scale * (scale * *(const gk_f64x4 *)(residual + at)) - mean + beta * *turned;
            squares += (root * *turned) * (root * *turned);
        }
        double sum = (squares[0] + squares[1]) + (squares[2] + squares[3]);
        for (; at < stop; at++) {
            direction[at] = scales[at] * (scales[at] * residual[at]) - mean + beta * direction[at];
            sum += (root * direction[at]) * (root * direction[at]);
        }
        curvature += sum;
    }
    return (gk_totals){.sums = {curvature}};
}

GK_ALSO_FOR("avx2") static gk_totals turn_columns(const void *context, size_t begin, size_t end) {
    const solving job = *(const solving *)context;
    return job.lanes == 1 ? turn(&job, begin, end, 1) : turn(&job, begin, end, job.lanes);
}

// Moves by `alpha` along the direction. Returns the residual's squared norm under the
// preconditioner, and how many parameters the solution now takes across zero.
GK_ALSO_FOR("avx2") static gk_totals move_columns(const void *context, size_t begin, size_t end) {
    const solving job = *(const solving *)context;
    gk_f64x4 squares = {0};
    for (size_t first = begin * job.lanes; job.lanes > 1 && first < end * job.lanes;
         first += job.lanes) {
        double root = job.system.roots[first / job.lanes];
        for (size_t at = first; at < first + job.lanes; at += 4) {
            gk_f64x4 direction = *(const gk_f64x4 *)(job.room.direction + at);
            gk_f64x4 *residual = (gk_f64x4 *)(job.residual + at);
            *(gk_f64x4 *)(job.solution + at) += job.alpha * direction;
            *residual -= job.alpha *
                         (*(const gk_f64x4 *)(job.room.product + at) + root * (root * direction));
            gk_f64x4 scaled = *(const gk_f64x4 *)(job.system.scales + at) * *residual;
            squares += scaled * scaled;
        }
    }
    double sum = (squares[0] + squares[1]) + (squares[2] + squares[3]);
    for (size_t at = begin; job.lanes == 1 && at < end; at++) {
        double root = job.system.roots[at];
        job.solution[at] += job.alpha * job.room.direction[at];
        job.residual[at] -=
            job.alpha * (job.room.product[at] + root * (root * job.room.direction[at]));
        double scaled = job.system.scales[at] * job.residual[at];
        sum += scaled * scaled;
    }
    size_t crossings = 0;
    for (size_t column = begin; job.has_l1 && column < end; column++) {
        for (size_t at = column * job.lanes;
             job.system.l1_weights[column] > 0 && at < (column + 1) * job.lanes; at++) {
            crossings += crosses_zero(&job, at, job.solution[at]);
        }
    }
    return (gk_totals){.sums = {sum, (double)crossings}};
}

// Runs until the residual's squared norm is down from `norm` to `goal`, and returns whether the
// solution stays in the orthant. Once it has left, exactness is wasted, so the run ends as soon as
// the model's fall slows (the test of Nash and Sofer, 1990).
//
// Without an L2 penalty the Hessian may be singular, and the model may fall for ever along a line
// that soon leaves the orthant. So the solution also stops at a radius (Steihaug, 1983).
static bool run_conjugate_gradients(solving *job, double norm, double goal) {
    bool is_inside = true;
    double fall = 0;
    double solution_norm = 0; // these three are under the preconditioner's inverse
    double direction_norm = norm;
    double overlap = 0;
    job->beta = 0;
    for (int iteration = 1; iteration <= MOST_CG_ITERATIONS && norm > goal; iteration++) {
        double curvature = over_columns(job, turn_columns).sums[0] + multiply_direction(job);
        job->alpha = curvature > 0x1p-200 * norm ? norm / curvature : INFINITY;
        double slack = direction_norm * (job->radius - solution_norm);
        double longest = (sqrt(overlap * overlap + slack) - overlap) / direction_norm;
        if (!(job->alpha < longest)) {
            // Without a radius the loss is straight here, and the line search must find the length.
            job->alpha = isfinite(longest) ? longest : iteration == 1;
            goal = INFINITY;
        }
        fall += job->alpha * norm;
        gk_totals moved = over_columns(job, move_columns);
        is_inside = moved.sums[1] == 0;
        if (!is_inside && iteration * job->alpha * norm <= fall / 2) {
            break;
        }
        job->beta = moved.sums[0] / norm;
        norm = moved.sums[0];
        solution_norm += job->alpha * (2 * overlap + job->alpha * direction_norm);
        overlap = job->beta * (overlap + job->alpha * direction_norm);
        direction_norm = norm + job->beta * job->beta * direction_norm;
    }
    return is_inside;
}

static inline bool is_clipped(const solving *job, size_t at) {
    return job->system.l1_weights[at / job->lanes] > 0 &&
           crosses_zero(job, at, job->alpha * job->solution[at]);
}

// direction = `alpha` times the solution, cut off at zero. Returns the model's slope along it,
// negated, and the penalty's curvature.
static gk_totals project_columns(const void *context, size_t begin, size_t end) {
    const solving *job = context;
    gk_totals totals = {0};
    for (size_t at = begin * job->lanes; at < end * job->lanes; at++) {
        double change = is_clipped(job, at) ? -(job->system.parameters[at] + job->step[at])
                                            : job->alpha * job->solution[at];
        double rooted = job->system.roots[at / job->lanes] * change;
        job->room.direction[at] = change;
        totals.sums[0] += job->system.descent[at] * change;
        totals.sums[1] += rooted * rooted;
    }
    return totals;
}

static gk_totals accept_columns(const void *context, size_t begin, size_t end) {
    const solving *job = context;
    for (size_t at = begin * job->lanes; at < end * job->lanes; at++) {
        double root = job->system.roots[at / job->lanes];
        double change = job->room.direction[at];
        bool is_fixed = is_clipped(job, at);
        job->step[at] = is_fixed ? -job->system.parameters[at] : job->step[at] + change;
        job->system.scales[at] = is_fixed ? 0 : job->system.scales[at];
        job->system.descent[at] -= job->room.product[at] + root * (root * change);
    }
    return (gk_totals){0};
}

// Returns the reciprocal of the shortest move along the solution that takes a parameter to zero.
static gk_totals find_first_crossing(const void *context, size_t begin, size_t end) {
    const solving *job = context;
    gk_totals totals = {0};
    for (size_t at = begin * job->lanes; at < end * job->lanes; at++) {
        double value = job->system.parameters[at] + job->step[at];
        if (value != 0 && is_clipped(job, at)) {
            totals.most = fmax(totals.most, -job->solution[at] / value);
        }
    }
    return totals;
}

// Backtracks along the solution's projection until the model falls enough, and moves there. It
// tries the first crossing on the way, so that a parameter is not left just short of zero.
static bool search_projection(solving *job) {
    const double least_decrease = 0.01;
    job->alpha = 1;
    double first_crossing = (1 + 1e-12) / over_columns(job, find_first_crossing).most;
    for (int tries = 0; tries < MOST_BACKTRACKS; tries++) {
        gk_totals along = over_columns(job, project_columns);
        double promise = along.sums[0];
        double curvature = promise > 0 ? along.sums[1] + multiply_direction(job) : INFINITY;
        if (curvature / 2 <= (1 - least_decrease) * promise) {
            over_columns(job, accept_columns);
            return true;
        }
        double shorter = job->alpha * fmin(fmax(promise / curvature, 0.25), 0.5);
        job->alpha = job->alpha > first_crossing ? fmax(shorter, first_crossing) : shorter;
    }
    return false;
}

void gk_solve_newton_system(gk_loss *loss, const gk_newton_system *system,
                            const gk_newton_room *room, double forcing, double *step) {
    size_t length = system->design.columns * loss->lanes;
    bool has_l1 = loss->problem->has_l1;
    solving job = {loss,
                   *system,
                   *room,
                   loss->lanes,
                   loss->problem->scores,
                   has_l1,
                   step,
                   .solution = has_l1 ? room->trial_step : step,
                   .residual = has_l1 ? room->trial_residual : system->descent};
    if (has_l1) {
        memset(step, 0, length * sizeof *step);
    }
    gk_totals start = over_columns(&job, start_columns);
    double norm = start.sums[0];
    job.radius = has_l1 ? start.sums[1] + system->least_radius : INFINITY;
    double goal = forcing * forcing * norm;
    for (int face = 0; face < MOST_FACES && norm > goal; face++) {
        if (run_conjugate_gradients(&job, norm, goal)) {
            for (size_t at = 0; has_l1 && at < length; at++) {
                step[at] += job.solution[at];
            }
            return;
        }
        if (!search_projection(&job)) {
            return;
        }
        norm = over_columns(&job, start_columns).sums[0];
    }
}
