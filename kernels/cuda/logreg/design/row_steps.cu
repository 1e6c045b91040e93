// A thread takes each row if there is one score, and a warp if there are more.
#include "kernels/cuda/logreg/design/row_steps.cuh"

#include "kernels/cuda/logreg/logreg.cuh"

namespace gk {
namespace {

__device__ double2 step_one_score(const RowSteps &job, gk_row_step step, double length,
                                  size_t row) {
    const gk_logreg_problem &problem = job.problem;
    double &residual = job.vectors.residuals[row];
    double &work = job.vectors.work[row];
    double change = step == GK_PROBE_LINE || step == GK_APPLY_HESSIANS ? work : 1;
    switch (step) {
    case GK_FIND_RESIDUALS:
    case GK_PROBE_LINE: {
        double score = job.vectors.scores[row] + (step == GK_PROBE_LINE ? length * change : 0);
        gk_fit fit =
            gk_sigmoid_residual(&score, problem.labels[row] == 1, gk_logreg_weight(&problem, row));
        if (step == GK_PROBE_LINE) {
            return {fit.loss, score * change};
        }
        residual = score;
        return {fit.loss, fit.errors};
    }
    case GK_FIND_CURVATURES:
    case GK_APPLY_HESSIANS:
        work = change * gk_curvature_of(residual, gk_inverse_weight(&problem, row));
        return {change * work, 0};
    case GK_FIND_MAGNITUDES:
        work = fabs(residual);
        break;
    case GK_SUM_SLOPES:
        return {residual * work, 0};
    }
    return {0, 0};
}

// The Hessian is diag(p) - p p'. Changes are taken relative to the label's, so that its probability
// is not needed and a row that is all but certain keeps its digits.
__device__ double apply_softmax_hessian(const double *residuals, double *changes, unsigned classes,
                                        unsigned label, double inverse_weight) {
    double own_change = changes[label];
    double weighted = 0;
    for (unsigned at = threadIdx.x % kWarp; at < classes; at += kWarp) {
        weighted += residuals[at] * (changes[at] - own_change);
    }
    weighted = sum_over_lanes(weighted);
    __syncwarp();
    double curvature = 0;
    for (unsigned at = threadIdx.x % kWarp; at < classes; at += kWarp) {
        double relative = changes[at] - own_change;
        double change = residuals[at] * (relative - weighted * inverse_weight);
        curvature += relative * change;
        changes[at] = change - (at == label ? weighted : 0);
    }
    return curvature;
}

__device__ double2 step_many_scores(const RowSteps &job, gk_row_step step, double length,
                                    size_t row, size_t warp) {
    const gk_logreg_problem &problem = job.problem;
    auto classes = unsigned(problem.classes);
    const double *scores = job.vectors.scores + row * job.lanes;
    double *work = job.vectors.work + row * job.lanes;
    double *residuals = step == GK_PROBE_LINE ? job.probed + warp * job.lanes
                                              : job.vectors.residuals + row * job.lanes;
    if (step == GK_APPLY_HESSIANS) {
        return {apply_softmax_hessian(residuals, work, classes, problem.labels[row],
                                      gk_inverse_weight(&problem, row)),
                0};
    }
    gk_fit fit = {0, 0};
    if (step == GK_FIND_RESIDUALS || step == GK_PROBE_LINE) {
        for (unsigned at = threadIdx.x % kWarp; at < classes; at += kWarp) {
            residuals[at] = scores[at] + (step == GK_PROBE_LINE ? length * work[at] : 0);
        }
        __syncwarp();
        fit = residuals_by_warp(residuals, classes, problem.labels[row],
                                gk_logreg_weight(&problem, row));
    }
    if (step == GK_FIND_RESIDUALS) {
        return {fit.loss, fit.errors};
    }
    double slope = 0;
    for (unsigned at = threadIdx.x % kWarp; at < classes; at += kWarp) {
        if (step == GK_FIND_CURVATURES) {
            work[at] = gk_curvature_of(residuals[at], gk_inverse_weight(&problem, row));
        } else if (step == GK_FIND_MAGNITUDES) {
            work[at] = fabs(residuals[at]);
        } else {
            slope += residuals[at] * work[at];
        }
    }
    return step == GK_PROBE_LINE ? double2{fit.loss, slope} : double2{slope, 0};
}

template <unsigned kRowThreads>
__global__ void __launch_bounds__(kThreads)
    step_rows(const __grid_constant__ RowSteps job, gk_row_step step, double length) {
    size_t first = thread_index() / kRowThreads;
    double2 sums = {0, 0};
    for (size_t row = first; row < job.problem.rows.count;
         row += size_t(gridDim.x) * kThreads / kRowThreads) {
        double2 own = kRowThreads == 1 ? step_one_score(job, step, length, row)
                                       : step_many_scores(job, step, length, row, first);
        sums = {sums.x + own.x, sums.y + own.y};
    }
    sums = {sum_over_block(sums.x), sum_over_block(sums.y)};
    if (threadIdx.x == 0) {
        reinterpret_cast<double2 *>(job.parts)[blockIdx.x] = sums;
    }
}

} // namespace

RowSteps::RowSteps(Arena &arena, const gk_logreg_problem &host)
    : problem(host), lanes(gk_lanes_for(gk_score_count(host.classes))) {
    size_t rows = host.rows.count;
    blocks =
        gk_clamp(ceil_div(rows * (lanes == 1 ? 1 : kWarp), kThreads), 1, 8 * kNominalProcessors);
    problem.labels = arena.copy_of(host.labels, rows);
    problem.weights = arena.copy_of(host.weights, rows);
    vectors = {take_zeros<double>(arena, rows * lanes), take_zeros<double>(arena, rows * lanes),
               take_zeros<double>(arena, rows * lanes)};
    probed = arena.take<double>(blocks * kThreads / kWarp * lanes);
    parts = arena.take<double>(2 * (blocks + 1));
}

void RowSteps::take(gk_row_step step, double length, double sums[2]) const {
    launch(lanes == 1 ? step_rows<1> : step_rows<kWarp>, unsigned(blocks), kThreads, *this, step,
           length);
    sum_parts(parts, blocks, 2, parts + 2 * blocks);
    download(problem.gpu, sums, parts + 2 * blocks, 2);
}

} // namespace gk
