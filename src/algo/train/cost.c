#include "algo/train/cost.h"

#include "algo/train/hessian/hessian_budget.h"

size_t gk_stored_width(const gk_train_input *input) {
    if (!input->sparse) {
        return input->rows.width;
    }
    return gk_ceil_div(gk_sparse_entries(input->sparse), gk_most(input->rows.count, 1));
}

gk_job_cost gk_train_cost(const void *forecast, size_t rows, size_t width) {
    const double seconds_per_work = 7e-11;
    double usual_passes = 10 + fmin((double)width / 20, 50); // more columns, more correlation
    const gk_train_forecast *job = forecast;
    if (job->folds > 0 || gk_needs_design(job->options, job->input && job->input->sparse)) {
        return (gk_job_cost){0};
    }
    double passes = fmin((double)job->options->max_iterations + 1, usual_passes);
    size_t classes = job->input ? job->input->model->logistic.class_count : 2;
    double work = passes * gk_cpu_pass_work(rows, width, classes);

    // A pass is two products. With many classes a card takes all but the last few in float16.
    const size_t most_fused_classes = 16;
    double values = (double)rows * (double)width;
    double operations = 4 * values * (double)gk_score_count(classes);
    double exact_passes = classes > most_fused_classes ? fmin(passes, 3) : passes;
    return (gk_job_cost){.cpu_seconds = work * seconds_per_work / gk_thread_speed_up(),
                         .float16 = (passes - exact_passes) * operations,
                         .float64 = exact_passes * operations,
                         .memory = passes * values * sizeof(float)};
}
