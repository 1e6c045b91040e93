#include "algo/train/training.h"

#include "algo/train/hessian/hessian_budget.h"
#include "algo/train/parameters.h"
#include "common/clock.h"
#include "common/error.h"
#include "common/memory.h"
#include "device/costs.h"
#include "kernels/cpu/logreg/logreg.h"
#include "kernels/ref/logreg.h"
#include "runtime/parallel.h"

#include <stdlib.h>
#include <string.h>

double gk_train_cpu_seconds(const void *forecast, size_t rows, size_t width) {
    const double seconds_per_work = 7e-11;
    double usual_passes = 10 + fmin((double)width / 20, 50); // more columns, more correlation
    const gk_train_forecast *job = forecast;
    double passes = fmin((double)job->options->max_iterations + 1, usual_passes);
    double work = passes * gk_cpu_pass_work(rows, width, job->classes ? job->classes : 2);
    return work * seconds_per_work / gk_thread_speed_up();
}

static const gk_logreg_kernel *choose_kernel(const gk_logreg_problem *data, const char *forced) {
    if (!data->gpu) {
        gk_isa isa;
        return gk_choose_isa(forced, &isa) ? gk_logreg_cpu_kernel(isa) : &gk_logreg_ref_kernel;
    }
    if (forced && !gk_logreg_cuda_takes(forced, data)) {
        gk_fail(GK_EXIT_DEVICE,
                "GK_KERNEL=%s cannot train %zu classes on %zu features on this card", forced,
                data->classes, data->rows.width);
    }
    return gk_logreg_cuda_kernel(forced ? forced : gk_logreg_cuda_choice(data));
}

static size_t storage_of(const gk_training *training) {
    return gk_parameter_count(&training->problem) + training->solver->storage(&training->problem);
}

static bool open_whole(gk_training *training, const gk_logreg_kernel *kernel) {
    training->back_end = kernel;
    return gk_objective_open(&training->objective, &training->problem, kernel,
                             storage_of(training));
}

// A slower kernel that needs no copies of the rows is better than streaming them.
static bool open_whole_without_copies(gk_training *training, const gk_logreg_kernel *tried) {
    if (tried->roughest == GK_FINE) {
        return open_whole(training, gk_logreg_cuda_kernel("cuda-narrow"));
    }
    bool fits =
        tried->roughest == GK_ROUGH && open_whole(training, gk_logreg_cuda_kernel("cuda-direct"));
    if (fits) {
        gk_warn("the %s has too little free memory for float16 copies of the rows, so training is "
                "slower",
                gk_gpu_name(training->problem.data.gpu));
    }
    return fits;
}

static bool open_on(gk_training *training, const gk_device *device, gk_gpu *gpu, size_t *needed) {
    gk_logreg_problem *data = &training->problem.data;
    data->gpu = gpu;
    const gk_logreg_kernel *kernel = choose_kernel(data, device->forced_kernel);
    if (!data->rows.spread &&
        (open_whole(training, kernel) ||
         (!device->forced_kernel && open_whole_without_copies(training, kernel)))) {
        return true;
    }
    training->back_end = kernel;
    if (!gk_logreg_stand_in_open(&training->stand_in, data, kernel,
                                 gk_device_block_limits(device, gpu), needed)) {
        return false;
    }
    gk_objective_open_on(&training->objective, &training->problem, &training->stand_in,
                         storage_of(training));
    return true;
}

// The solver's choices depend on the kind of device, so all ranks use a card or none does.
static void open_on_device(gk_training *training, gk_device *device) {
    const gk_rows *rows = &training->problem.data.rows;
    size_t ranks = rows->spread ? gk_rank_count() : 1;
    if (training->problem.dealt.spread && device->gpu) {
        gk_gpu_withdraw(device->gpu);
    }
    gk_gpu *gpu = gk_device_choose(device, gk_total_rows(rows) / ranks, rows->width);
    size_t needed = 0;
    if (!open_on(training, device, gk_any_across(rows->spread, !gpu) ? NULL : gpu, &needed)) {
        double most_needed = (double)needed;
        gk_reduce_across(rows->spread, &most_needed, 1, GK_MOST_NUMBER);
        gk_device_give_up_gpu(device, (size_t)most_needed);
        open_on(training, device, NULL, &needed);
    }
}

// The solver's own vectors, and Hessians, can be spooled.
static size_t memory_for(const gk_training *training) {
    const size_t copies_of_parameters = 8;
    const size_t rows_for_each_thread = 640;
    const gk_train_problem *problem = &training->problem;
    size_t threads = gk_threads_in_ample_memory();
    size_t vectors =
        copies_of_parameters + problem->data.replicas + (problem->data.replicas > 0 ? threads : 0);
    size_t block_rows = gk_least(rows_for_each_thread * threads, 4 * gk_row_total(problem));
    return (vectors * gk_pitch_for(problem->scores) * problem->pitch +
            block_rows * (problem->pitch + problem->scores)) *
           sizeof(double);
}

static void warn_of_far_value(const gk_training *training) {
    const double resolvable_ratio = 1e12;
    size_t column = training->problem.outlier_column;
    const gk_column_stats *stats = &training->input->columns[column];
    if (training->problem.outlier_ratio > resolvable_ratio) {
        gk_warn(
            "column %s runs from %g to %g, so far beyond its usual values that training may not "
            "see those; is that a code for a missing value?",
            gk_quote(training->input->names[column]).text, stats->min, stats->max);
    }
}

gk_training *gk_training_open(const gk_train_input *input, const gk_train_options *options,
                              gk_device *device) {
    double mark = gk_seconds();
    gk_training *training = gk_alloc(1, sizeof *training);
    *training = (gk_training){.input = input,
                              .given = *options,
                              .options = *options,
                              .problem = gk_train_problem_of(input, options),
                              .solver = options->solver == GK_SOLVER_SGD ? &gk_sgd_solver
                                                                         : &gk_quasi_newton_solver};
    warn_of_far_value(training);
    training->seconds.read = gk_lap(&mark);

    training->solver->settle(&training->options, &training->problem);
    gk_device_require_memory(device, memory_for(training));
    double *start = gk_starting_parameters(&training->problem, input);
    training->seconds.init = gk_lap(&mark);

    open_on_device(training, device);
    gk_objective *objective = &training->objective;
    training->iterate.parameters = gk_take_vector(objective);
    gk_put_vector(objective, training->iterate.parameters, start);
    free(start);
    training->seconds.upload = gk_lap(&mark);

    training->solver_state =
        training->solver->open(objective, &training->options, &training->iterate);
    training->seconds.init += gk_lap(&mark);
    return training;
}

void gk_training_begin(gk_training *training) {
    double mark = gk_seconds();
    training->solver->begin(training->solver_state);
    training->value = training->iterate.value;
    if (!isfinite(training->value.objective)) {
        gk_fail(GK_EXIT_DATA, "the starting model's scores for these rows overflow float64");
    }
    training->seconds.compute += gk_lap(&mark);
}

bool gk_training_step(gk_training *training) {
    double mark = gk_seconds();
    const gk_iterate *iterate = &training->iterate;
    training->state = training->solver->step(training->solver_state);
    training->value = iterate->value;
    // The iterate is left as it is, since a checkpoint may take it further.
    if (training->state != GK_RUNNING && iterate->precision != GK_EXACT) {
        training->value = gk_evaluate(&training->objective, GK_EXACT, iterate->parameters, NULL);
    }
    training->seconds.compute += gk_lap(&mark);
    return training->state == GK_RUNNING;
}

void gk_training_update_model(const gk_training *training) {
    double *parameters = gk_alloc(gk_parameter_count(&training->problem), sizeof *parameters);
    gk_get_vector(&training->objective, parameters, training->iterate.parameters);
    gk_parameters_to_model(&training->problem, parameters, training->input->model);
    free(parameters);
}

double gk_training_objective(const gk_training *training) {
    return training->value.objective * training->problem.weight_unit;
}

double gk_training_log_loss(const gk_training *training) {
    return training->value.fit.loss / training->problem.total_weight;
}
