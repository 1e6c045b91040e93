#include "cmd/train/convergence.h"

#include "common/error.h"
#include "common/memory.h"

#include <stdlib.h>

static char *why_epochs_ran_out(const gk_training *training) {
    const gk_train_options *options = &training->options;
    if (options->stop_errors > 0) {
        return gk_format_text("after %zu epochs there are %.0f training errors, not below "
                              "--stop-errors %zu",
                              options->max_iterations, training->value.fit.errors,
                              options->stop_errors);
    }
    if (options->max_iterations == 0) {
        return gk_copy_text("--epochs 0 allows no training");
    }
    return gk_format_text("epoch %zu, the last, changed the objective by a share of %.2g, "
                          "above --tol %g; raise --epochs",
                          options->max_iterations, training->iterate.remaining, options->tol);
}

// NULL if it has converged.
static char *why_not_converged(const gk_training *training) {
    const gk_train_options *options = &training->options;
    size_t iterations = training->iterate.iterations;
    switch (training->state) {
    case GK_RUNNING:
    case GK_CONVERGED:
        break;
    case GK_OUT_OF_ITERATIONS:
        return options->solver == GK_SOLVER_SGD
                   ? why_epochs_ran_out(training)
                   : gk_format_text("--max-iter %zu was reached with the objective still falling",
                                    options->max_iterations);
    case GK_SEPARABLE:
        return gk_copy_text("the classes are separable, so without a penalty there is no optimum "
                            "and the size of the weights is arbitrary; raise --l2");
    case GK_STALLED:
        return gk_format_text(
            "after %zu iterations no step that float64 can resolve lowers the "
            "objective; look for extreme values or nearly equal columns, or raise --l2",
            iterations);
    case GK_DIVERGED:
        return gk_format_text("the objective ended higher than it began; lower --step from %g",
                              options->step);
    case GK_ABOVE_OPTIMUM:
        return gk_format_text("after epoch %zu the objective is not within %g%% of its optimum; "
                              "%s, or use --solver auto",
                              iterations, 100 * fmax(GK_SGD_GAP, options->tol),
                              options->tol >= 0 ? "lower --tol" : "raise --epochs");
    }
    return NULL;
}

void gk_check_convergence(const gk_training *training, bool strict) {
    char *reason = why_not_converged(training);
    if (!reason) {
        return;
    }
    if (strict || !gk_ended_as_asked(training->state, &training->given)) {
        gk_fail(GK_EXIT_NOT_CONVERGED, "not converged, so nothing was written: %s", reason);
    }
    gk_warn("not converged: %s", reason);
    free(reason);
}
