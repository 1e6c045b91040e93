#include "algo/train/training.h"

#include "algo/train/cost.h"
#include "algo/train/newton_cg/loss.h"
#include "algo/train/parameters.h"
#include "common/clock.h"
#include "common/error.h"
#include "common/memory.h"
#include "runtime/parallel.h"

#include <stdlib.h>
#include <string.h>

static size_t storage_of(const gk_training *training) {
    return gk_parameter_count(&training->problem) + training->solver->storage(&training->problem);
}

static bool open_whole(gk_training *training, const gk_back_end *back_end) {
    training->back_end = back_end;
    return gk_objective_open(&training->objective, &training->problem, back_end->logreg,
                             storage_of(training));
}

// A slower back end that needs no copies of the rows is better than streaming them.
static bool open_whole_without_copies(gk_training *training, const gk_logreg_kernel *tried) {
    bool fits = tried->roughest != GK_EXACT &&
                open_whole(training, gk_back_end_for_exact_logreg(&training->problem.data));
    if (fits && tried->roughest == GK_ROUGH) {
        gk_warn("the %s has too little free memory for float16 copies of the rows, so training is "
                "slower",
                gk_gpu_name(training->problem.data.gpu));
    }
    return fits;
}

typedef struct {
    gk_training *training;
    const gk_device *device;
} placing;

static bool open_on(void *context, gk_gpu *gpu, size_t *needed) {
    gk_training *training = ((const placing *)context)->training;
    const gk_device *device = ((const placing *)context)->device;
    gk_logreg_problem *data = &training->problem.data;
    data->gpu = gpu;
    const gk_back_end *back_end = gk_back_end_for_logreg(data, device->forced);
    if (!back_end) {
        gk_fail(GK_EXIT_DEVICE,
                "GK_KERNEL=%s cannot train %zu classes on %zu features on this card",
                device->forced->name, data->classes, data->rows.width);
    }
    if (!data->rows.spread &&
        (open_whole(training, back_end) ||
         (!device->forced && open_whole_without_copies(training, back_end->logreg)))) {
        return true;
    }
    training->back_end = back_end;
    if (!gk_logreg_stand_in_open(&training->stand_in, data, back_end->logreg,
                                 gk_device_block_limits(device, gpu), needed)) {
        double most_needed = (double)*needed;
        gk_reduce_across(data->rows.spread, &most_needed, 1, GK_MOST_NUMBER);
        *needed = (size_t)most_needed;
        return false;
    }
    gk_objective_open_on(&training->objective, &training->problem, &training->stand_in.kernel,
                         training->stand_in.state, storage_of(training));
    return true;
}

const gk_design_kernel *gk_design_kernel_of(const gk_back_end *back_end,
                                            const gk_logreg_problem *problem) {
    return problem->sparse ? back_end->sparse_design : back_end->dense_design;
}

static bool open_design_on(void *context, gk_gpu *gpu, size_t *needed) {
    gk_training *training = ((const placing *)context)->training;
    const gk_device *device = ((const placing *)context)->device;
    gk_train_problem *problem = &training->problem;
    problem->data.gpu = gpu;
    training->back_end = gk_back_end_for_design(gpu, device->forced);
    const gk_design_kernel *kernel = gk_design_kernel_of(training->back_end, &problem->data);
    gk_loss *loss = gk_loss_open(problem, kernel);
    if (!loss && gpu) { // what the reader offered may be larger than these rows
        gk_gpu_withdraw(gpu);
        loss = gk_loss_open(problem, kernel);
    }
    if (!gk_any_across(problem->data.rows.spread, !loss)) {
        gk_objective_open_on(&training->objective, problem, &gk_loss_kernel, loss,
                             storage_of(training));
        return true;
    }
    if (loss) {
        gk_loss_close(loss);
    }
    double most_needed = (double)kernel->card->ample_bytes(&problem->data);
    gk_reduce_across(problem->data.rows.spread, &most_needed, 1, GK_MOST_NUMBER);
    *needed = (size_t)most_needed;
    return false;
}

static const gk_solver *solver_for(const gk_train_options *options, bool is_sparse) {
    if (options->solver == GK_SOLVER_SGD) {
        return &gk_sgd_solver;
    }
    return gk_needs_design(options, is_sparse) ? &gk_newton_cg_solver : &gk_quasi_newton_solver;
}

// The solver's choices depend on the kind of device, so all ranks use a card or none does.
gk_gpu *gk_choose_training_device(gk_device *device, const gk_train_input *input) {
    const gk_rows *rows = &input->rows;
    size_t ranks = rows->spread ? gk_rank_count() : 1;
    gk_gpu *gpu = gk_device_choose(device, gk_total_rows(rows) / ranks, gk_stored_width(input));
    return gk_any_across(rows->spread, !gpu) ? NULL : gpu;
}

static void open_on_device(gk_training *training, gk_device *device) {
    if (training->problem.dealt.spread && device->gpu) {
        gk_gpu_withdraw(device->gpu);
    }
    bool needs_design = gk_needs_design(&training->options, training->input->sparse);
    gk_device_place(device, gk_choose_training_device(device, training->input),
                    needs_design ? open_design_on : open_on, &(placing){training, device});
}

// The solver's own vectors, and Hessians, can be spooled.
static size_t memory_for(const gk_training *training) {
    const size_t copies_of_parameters = 8;
    const size_t rows_for_each_thread = 640;
    const gk_train_problem *problem = &training->problem;
    size_t threads = gk_threads_in_ample_memory();
    if (problem->data.sparse) {
        return (copies_of_parameters + 2 * problem->scores) * problem->pitch * sizeof(double);
    }
    size_t vectors =
        copies_of_parameters + problem->data.replicas + (problem->data.replicas > 0 ? threads : 0);
    size_t block_rows = gk_least(rows_for_each_thread * threads, 4 * gk_row_total(problem));
    return (vectors * gk_pitch_for(problem->scores) * problem->pitch +
            block_rows * (problem->pitch + problem->scores)) *
           sizeof(double);
}

void gk_warn_of_far_value(const gk_training *training) {
    const double resolvable_ratio = 1e12;
    size_t column = training->problem.outlier_column;
    const gk_column_stats *stats = &training->input->columns[column];
    if (training->problem.outlier_ratio > resolvable_ratio) {
        gk_warn("column %s runs from %g to %g, far beyond its usual values; is that a code for a "
                "missing value?",
                gk_quote(training->input->names[column]).text, stats->min, stats->max);
    }
}

static void open_solver(gk_training *training) {
    gk_objective *objective = &training->objective;
    double *start = gk_starting_parameters(&training->problem, training->input);
    training->iterate = (gk_iterate){.parameters = gk_take_vector(objective)};
    gk_put_vector(objective, training->iterate.parameters, start);
    free(start);
    const gk_solver *solver = training->solver;
    void *earlier = training->solver_state;
    if (earlier && !solver->reopen) {
        solver->close(earlier);
    }
    training->solver_state = earlier && solver->reopen
                                 ? solver->reopen(earlier)
                                 : solver->open(objective, &training->options, &training->iterate);
}

gk_training *gk_training_open(const gk_train_input *input, const gk_train_options *options,
                              gk_device *device) {
    double mark = gk_seconds();
    gk_training *training = gk_alloc(1, sizeof *training);
    *training = (gk_training){.input = input,
                              .given = *options,
                              .options = *options,
                              .problem = gk_train_problem_of(input, options),
                              .solver = solver_for(options, input->sparse)};
    training->seconds.read = gk_lap(&mark);

    training->solver->settle(&training->options, &training->problem);
    gk_device_require_memory(device, memory_for(training));
    training->seconds.init = gk_lap(&mark);

    open_on_device(training, device);
    training->seconds.upload = gk_lap(&mark);

    open_solver(training);
    training->seconds.init += gk_lap(&mark);
    return training;
}

void gk_training_restart(gk_training *training, const gk_train_options *options) {
    training->given = training->options = *options;
    training->state = GK_RUNNING;
    gk_penalise(&training->problem, training->input, options);
    training->solver->settle(&training->options, &training->problem);
    gk_objective_reset(&training->objective);
    open_solver(training);
}

void gk_training_close(gk_training *training) {
    training->solver->close(training->solver_state);
    gk_objective_close(&training->objective);
    gk_train_problem_release(&training->problem);
    free(training);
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

bool gk_ended_as_asked(gk_train_state state, const gk_train_options *given) {
    bool has_own_limit = given->max_iterations != SIZE_MAX || given->solver == GK_SOLVER_SGD;
    return state == GK_CONVERGED || state == GK_SEPARABLE || state == GK_ABOVE_OPTIMUM ||
           (state == GK_OUT_OF_ITERATIONS && has_own_limit);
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
