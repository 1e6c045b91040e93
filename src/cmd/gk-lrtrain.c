// gk-lrtrain: reads labelled rows, fits a logistic regression and writes the model.
#include "algo/train/checkpoint/checkpoint.h"
#include "algo/train/cost.h"
#include "algo/train/verify.h"
#include "cmd/cli/report.h"
#include "cmd/train/choice_plot.h"
#include "cmd/train/coefficients.h"
#include "cmd/train/convergence.h"
#include "cmd/train/examples.h"
#include "cmd/train/flags.h"
#include "cmd/train/history.h"
#include "cmd/train/learning_plot.h"
#include "common/clock.h"
#include "common/error.h"
#include "common/memory.h"
#include "io/progress.h"
#include "model/pruning.h"

#include <stdlib.h>

typedef struct {
    gk_train_flags flags;
    const gk_table *table;
    gk_model start;
    gk_model model;
    gk_train_input input;
    gk_text_column group;
    gk_choice choice; // zeros without cross-validation
    gk_training *training;
    gk_history history;
    double read_seconds;
    double choice_seconds;
    double write_start;
} command;

// L-BFGS takes only dense rows, and so does SGD on a card. Nor can SGD shift a sparse column
// without an intercept.
static bool allows_sparse(const gk_train_flags *flags, const gk_device *device) {
    const gk_train_options *train = &flags->train;
    bool shifts_zeros = !train->intercept && flags->shared.scale != GK_SCALE_NONE;
    return train->solver != GK_SOLVER_LBFGS &&
           !(train->solver == GK_SOLVER_SGD && (shifts_zeros || device->kind == GK_DEVICE_GPU)) &&
           !(flags->checkpoint && gk_checkpoint_is_of_dense_rows(flags->checkpoint));
}

static void read_input(command *run, gk_device *device) {
    const gk_train_flags *flags = &run->flags;
    if (flags->init) {
        run->start = gk_model_read(flags->init);
        if (run->start.kind != GK_MODEL_LOGISTIC) {
            gk_fail(GK_EXIT_DATA, "%s: --init needs a classifier, not a k-means model",
                    flags->init);
        }
    }
    gk_read_options read = flags->shared.read;
    read.allows_sparse = allows_sparse(flags, device);
    read.lists_imputed = flags->folds > 0;
    run->group = (gk_text_column){.flag = "--cv-group", .column = flags->cv_group};
    read.text_columns = &run->group;
    read.text_column_count = flags->cv_group != NULL;
    read.observer = gk_device_observer(device);
    run->table =
        gk_reader_read_all(gk_reader_open(&read, flags->shared.files, flags->shared.file_count));
    run->input = gk_examples_of(run->table, flags->shared.scale, &run->model);
    gk_set_decision(&run->model, flags->shared.decision);
    run->input.start = flags->init ? &run->start : NULL;
    if (flags->test && gk_rank() == 0) {
        run->history.held_out =
            gk_held_out_open(&flags->shared.read, &run->model, flags->test, flags->test_labels);
    }
    run->read_seconds = gk_seconds() - flags->shared.started;
}

static void choose_penalty(command *run, gk_device *device) {
    double start = gk_seconds();
    run->choice = gk_choose_penalty(&run->flags, run->table, &run->input, device);
    run->flags.train.l2 = run->choice.best->l2;
    run->choice_seconds = gk_seconds() - start;
}

static void train(command *run) {
    const char *path = run->flags.checkpoint;
    gk_training *training = run->training;
    gk_checkpoint checkpoint = path ? gk_checkpoint_open(training, path) : (gk_checkpoint){0};
    if (!path || !gk_checkpoint_resume(&checkpoint)) {
        gk_training_begin(training);
    } else if (run->flags.shared.verbose) {
        gk_note("resuming from %s at iteration %zu", path, training->iterate.iterations);
    }
    while (gk_training_step(training)) {
        if (path) {
            gk_checkpoint_save_if_due(&checkpoint);
        }
        gk_history_add(&run->history);
        gk_progress(GK_PHASE_TRAINING, training->iterate.iterations,
                    training->options.max_iterations);
    }
    if (training->state == GK_DIVERGED && !isfinite(training->value.objective)) {
        gk_fail(GK_EXIT_NOT_CONVERGED,
                "the weights overflowed in epoch %zu, so nothing was written; lower --step from %g",
                training->iterate.iterations, training->options.step);
    }
    if (path) {
        gk_checkpoint_save(&checkpoint);
    }
    gk_history_finish(&run->history);
}

static void check_result(const command *run) {
    gk_training *training = run->training;
    if (!gk_training_verify(training, run->flags.shared.verify)) {
        gk_fail(GK_EXIT_DEVICE, "--verify: the %s kernel disagrees with the reference code",
                training->back_end->name);
    }
    gk_check_convergence(training, run->flags.shared.strict);
}

static void report_settings(gk_json *json, const gk_train_options *options) {
    static const char *const solvers[] = {"auto", "lbfgs", "sgd", "newton-cg"};
    gk_json_text(json, "solver", solvers[options->solver]);
    if (options->solver == GK_SOLVER_SGD) {
        gk_json_number(json, "step", options->step);
        gk_json_number(json, "decay", options->decay);
        gk_json_count(json, "batch", options->batch);
        gk_json_count(json, "replicas", options->replicas);
    }
}

static void write_report(const command *run) {
    const gk_training *training = run->training;
    const gk_gpu *gpu = training->problem.data.gpu;
    if (!run->flags.shared.report) {
        return;
    }
    gk_report report = {
        .device = gpu ? gk_gpu_name(gpu) : "cpu",
        .kernel = training->back_end->name,
        .rows = gk_total_rows(&run->input.rows),
        .features = run->input.rows.width,
        .skipped = run->table->total_skipped + gk_total_rows(&run->table->rows) -
                   gk_total_rows(&run->input.rows),
        .streamed_rows = training->stand_in.streamed_rows,
        .gpu_peak_bytes = gpu ? gk_gpu_peak_bytes(gpu) : 0,
        .seconds = training->seconds,
    };
    report.seconds.read += run->read_seconds;
    report.seconds.compute += run->choice_seconds;
    report.seconds.write += gk_seconds() - run->write_start;
    gk_json json = gk_report_open(&run->flags.shared, &report);
    gk_json_count(&json, "classes", run->model.logistic.class_count);
    gk_json_bool(&json, "sparse", run->input.sparse != NULL);
    gk_json_count(&json, "nonzero_coefficients", gk_count_nonzero_weights(&run->model));
    gk_json_number(&json, "C", run->choice.best ? run->choice.best->c : run->flags.c_values[0]);
    report_settings(&json, &training->options);
    gk_json_count(&json, "iterations", training->iterate.iterations);
    gk_json_count(&json, "evaluations", training->objective.evaluations);
    gk_json_bool(&json, "converged", training->state == GK_CONVERGED);
    gk_json_number(&json, "objective", gk_training_objective(training));
    if (run->choice.best) {
        gk_write_choice(&run->choice, &json);
    }
    gk_history_write(&run->history, &json);
    gk_report_close(&json);
}

static void write_model(const command *run) {
    gk_output *output = gk_output_open(run->flags.shared.output);
    gk_model_write(output, &run->model);
    gk_output_close(output);
}

static void write_results(command *run) {
    const char *coefficients = run->flags.coefficients;
    run->write_start = gk_seconds();
    gk_training_update_model(run->training);
    gk_output_hold();
    if (coefficients) {
        gk_write_coefficients(coefficients, &run->model, run->input.columns,
                              run->flags.shared.write.escape_formulas);
    }
    if (run->flags.shared.plot && run->choice.job.count > 1) {
        gk_write_choice_plot(run->flags.shared.plot, &run->choice);
    } else if (run->flags.shared.plot) {
        gk_write_learning_plot(run->flags.shared.plot, &run->history);
    }
    gk_prune_model(&run->model);
    write_model(run);
    write_report(run);
}

int main(int argc, char **argv) {
    command run = {.flags = gk_parse_train_flags(argc, argv)};
    gk_train_forecast forecast = {&run.flags.train, run.flags.folds, run.flags.c_count, NULL};
    gk_device device =
        gk_device_open(run.flags.shared.device, GK_TRAINING, gk_train_cost, &forecast);
    read_input(&run, &device);
    forecast.input = &run.input;
    if (run.flags.folds > 0) {
        choose_penalty(&run, &device);
    }

    run.training = gk_training_open(&run.input, &run.flags.train, &device);
    gk_warn_of_far_value(run.training);
    run.history.training = run.training;
    run.history.test_every = run.flags.test_every;
    run.history.verbose = run.flags.shared.verbose;
    train(&run);
    check_result(&run);
    gk_table_check_files(run.table);
    write_results(&run);
    gk_end_tool(GK_EXIT_OK);
}
