// What a solver offers the training job.
#ifndef GK_ALGO_TRAIN_SOLVERS_SOLVER_H
#define GK_ALGO_TRAIN_SOLVERS_SOLVER_H

#include "algo/train/checkpoint/snapshot.h"

typedef enum {
    GK_RUNNING,
    GK_CONVERGED,
    GK_OUT_OF_ITERATIONS,
    GK_SEPARABLE, // the classes do not overlap and there is no penalty, so there is no optimum
    GK_STALLED,   // no step that float64 can resolve helps, though one should
    GK_DIVERGED,
    GK_ABOVE_OPTIMUM, // SGD has ended, and is not within GK_SGD_GAP of the optimum
} gk_train_state;

// SGD has converged only if its objective is at most this share above the optimum.
#define GK_SGD_GAP 0.01

// A solver's current point.
typedef struct {
    double *parameters; // on the device
    gk_value value;
    gk_precision precision; // of the value
    size_t iterations;
    double remaining; // the share of the objective that is thought to be left to gain
} gk_iterate;

typedef struct {
    // Fills in the defaults, and the problem's batch and replicas.
    void (*settle)(gk_train_options *options, gk_train_problem *problem);

    // How many values it will take from the objective.
    size_t (*storage)(const gk_train_problem *problem);

    // The arguments outlive the solver. Either `begin` or a `transfer` from a snapshot comes next.
    void *(*open)(gk_objective *objective, const gk_train_options *options, gk_iterate *iterate);
    void (*close)(void *solver);

    // Optional. As `close` and `open`, after the objective has been reset for another penalty, but
    // it may keep what it has learnt of the curvature. No `transfer` may follow.
    void *(*reopen)(void *solver);

    // Evaluates the iterate's parameters. After a `transfer` it moves to this kernel's arithmetic.
    void (*begin)(void *solver);

    // Takes one iteration and returns GK_RUNNING, or else says why not.
    gk_train_state (*step)(void *solver);

    // Writes or reads all that `step` depends on, besides the iterate.
    void (*transfer)(void *solver, const gk_snapshot *snapshot);
} gk_solver;

extern const gk_solver gk_quasi_newton_solver;
extern const gk_solver gk_newton_cg_solver;
extern const gk_solver gk_sgd_solver;

#endif
