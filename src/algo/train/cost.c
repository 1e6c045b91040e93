#include "algo/train/cost.h"

#include "algo/train/hessian/hessian_budget.h"
#include "kernels/design.h"

static const double seconds_per_work = 5e-11;

typedef struct {
    const gk_train_options *options;
    size_t rows;
    size_t width;   // as stored
    size_t columns; // with those that a sparse row lacks
    size_t classes;
} shape;

size_t gk_stored_width(const gk_train_input *input) {
    if (!input->sparse) {
        return input->rows.width;
    }
    return gk_ceil_div(gk_sparse_entries(input->sparse), gk_most(input->rows.count, 1));
}

static gk_job_cost quasi_newton_cost(shape job) {
    double usual_passes = 10 + fmin((double)job.width / 20, 50); // more columns, more correlation
    double passes = fmin((double)job.options->max_iterations + 1, usual_passes);
    double work = passes * gk_cpu_pass_work(job.rows, job.width, job.classes);

    // A pass is two products. With many classes a card takes all but the last few in float16.
    const size_t most_fused_classes = 16;
    double values = (double)job.rows * (double)job.width;
    double operations = 4 * values * (double)gk_score_count(job.classes);
    double exact_passes = job.classes > most_fused_classes ? fmin(passes, 3) : passes;
    return (gk_job_cost){.cpu_seconds = work * seconds_per_work / gk_thread_speed_up(),
                         .float16 = (passes - exact_passes) * operations,
                         .float64 = exact_passes * operations,
                         .memory = passes * values * sizeof(float)};
}

// As if on one thread. Two classes have methods of their own on the CPU.
static double sparse_cpu_seconds(shape job, double passes) {
    const double per_entry_of_ascent = 5e-8; // which no other thread can share
    const double per_entry_of_l1 = 4.5e-7;
    const double per_entry_of_pass = 5e-9;
    const double per_lane_of_pass = 1e-9;
    double entries = (double)job.rows * (double)job.width;
    if (job.classes == 2 && job.options->l1_ratio > 0) {
        return entries * per_entry_of_l1;
    }
    if (job.classes == 2 && job.options->solver == GK_SOLVER_AUTO && job.options->l2 > 0) {
        return entries * per_entry_of_ascent * gk_thread_speed_up();
    }
    double lanes = (double)gk_lanes_for(gk_score_count(job.classes));
    return passes * entries * (per_entry_of_pass + per_lane_of_pass * lanes);
}

// The work on vectors by column is the host's either way, and is left out. But a card waits for
// them to cross the bus, which is taken off what the CPU would spend.
static gk_job_cost newton_cg_cost(shape job, bool is_sparse) {
    const double passes_per_iteration = 8;
    const double seconds_per_round_trip = 1.5e-4;
    const double seconds_per_sent_value = 8e-10;
    double usual_passes = job.options->l1_ratio > 0 ? 160 : 80;
    double passes =
        fmin(passes_per_iteration * ((double)job.options->max_iterations + 1), usual_passes);
    double lanes = (double)gk_lanes_for(gk_score_count(job.classes));
    double values = (double)job.rows * (double)job.width;
    double cpu =
        is_sparse ? sparse_cpu_seconds(job, passes)
                  : passes * gk_cpu_pass_work(job.rows, job.width, job.classes) * seconds_per_work;
    double waiting =
        passes * (seconds_per_round_trip + (double)job.columns * lanes * seconds_per_sent_value);
    return (gk_job_cost){.cpu_seconds = cpu / gk_thread_speed_up() - waiting,
                         .float64 = passes * 4 * values * (is_sparse ? lanes : fmax(lanes, 16)),
                         .memory = passes * 2 * values * sizeof(double) * (is_sparse ? lanes : 1)};
}

// In whole fits. One along a path starts near its optimum, and has a looser tolerance.
static double fits_of(const gk_train_forecast *job) {
    const double usual_candidates = 12;
    const double share_when_warm = 0.4;
    double candidates = job->candidates ? (double)job->candidates : usual_candidates;
    return 1 + fmax((double)job->folds - 1, 0) * candidates * share_when_warm;
}

gk_job_cost gk_train_cost(const void *forecast, size_t rows, size_t width) {
    const gk_train_forecast *job = forecast;
    const gk_train_input *input = job->input;
    bool is_sparse = input && input->sparse;
    if (is_sparse && job->options->solver == GK_SOLVER_SGD) {
        return (gk_job_cost){0}; // a card has no such epoch
    }
    shape size = {job->options, rows, width, input ? input->rows.width : width,
                  input ? input->model->logistic.class_count : 2};
    gk_job_cost fit = gk_needs_design(job->options, is_sparse) ? newton_cg_cost(size, is_sparse)
                                                               : quasi_newton_cost(size);
    return gk_job_cost_add((gk_job_cost){0}, fit, fits_of(job));
}
