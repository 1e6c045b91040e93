// A whole training job, taken an iteration at a time so that its caller can watch it and save it.
#ifndef GK_ALGO_TRAIN_TRAINING_H
#define GK_ALGO_TRAIN_TRAINING_H

#include "algo/train/solvers/solver.h"
#include "algo/train/train_blocks.h"
#include "common/clock.h"
#include "device/device.h"

typedef struct {
    const gk_train_input *input;
    gk_train_options given;
    gk_train_options options; // with the defaults filled in
    gk_train_problem problem;
    const gk_back_end *back_end;
    gk_logreg_stand_in stand_in; // for it, if the rows are streamed or spread
    gk_objective objective;
    const gk_solver *solver;
    void *solver_state;
    gk_iterate iterate;
    gk_train_state state;
    gk_value value; // the iterate's; in float64 once the job has ended
    gk_stage_times seconds;
} gk_training;

// That kernel of a back end.
const gk_design_kernel *gk_design_kernel_of(const gk_back_end *back_end,
                                            const gk_logreg_problem *problem);

// The card to train on, or NULL for the CPU. Every rank must call it.
gk_gpu *gk_choose_training_device(gk_device *device, const gk_train_input *input);

// Ends the process on input that cannot be trained on. The input must outlive the job.
gk_training *gk_training_open(const gk_train_input *input, const gk_train_options *options,
                              gk_device *device);

// Makes the job what opening it again would, for options that differ only in the penalty's
// strength, and from where the input now says to start. The back end keeps its rows.
void gk_training_restart(gk_training *training, const gk_train_options *options);

void gk_training_close(gk_training *training);

// Warns if some column has a value that is vastly beyond its usual ones.
void gk_warn_of_far_value(const gk_training *training);

// Evaluates the starting point. A job that resumes from a checkpoint does not need it.
void gk_training_begin(gk_training *training);

// Takes one iteration. False when the job has ended instead, and then `state` says why.
bool gk_training_step(gk_training *training);

// Whether a job that ended so has the model that its flags asked for, be that the optimum or not.
// Choosing SGD is choosing to stop after its epochs.
bool gk_ended_as_asked(gk_train_state state, const gk_train_options *given);

// Sets the weights of the input's model to the iterate's.
void gk_training_update_model(const gk_training *training);

// In the user's weights: the sum that is minimised, and the mean log loss.
double gk_training_objective(const gk_training *training);
double gk_training_log_loss(const gk_training *training);

#endif
