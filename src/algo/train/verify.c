#include "algo/train/verify.h"

#include "algo/train/newton_cg/loss.h"
#include "common/error.h"
#include "common/memory.h"
#include "kernels/ref/logreg.h"
#include "runtime/region.h"

#include <stdlib.h>

enum { STREAMED_ROWS = 256 }; // checked at once, where the card is known to be short of room

// With the design kernel, unless that is NULL.
static gk_fit evaluate_with(const gk_logreg_kernel *kernel, const gk_design_kernel *design,
                            const gk_train_problem *sample, const double *parameters,
                            double *gradient) {
    size_t storage = 2 * gk_parameter_count(sample);
    gk_objective objective;
    gk_loss *loss = design ? gk_loss_open(sample, design) : NULL;
    if (loss) {
        gk_objective_open_on(&objective, sample, &gk_loss_kernel, loss, storage);
    } else if (design || !gk_objective_open(&objective, sample, kernel, storage)) {
        gk_fail(GK_EXIT_DEVICE, "--verify: the card has too little free memory for so many rows");
    }
    double *own_parameters = gk_take_vector(&objective);
    double *own_gradient = gk_take_vector(&objective);
    gk_put_vector(&objective, own_parameters, parameters);
    gk_fit fit =
        objective.kernel->evaluate(objective.state, GK_EXACT, own_parameters, own_gradient);
    gk_get_vector(&objective, gradient, own_gradient);
    gk_objective_close(&objective);
    return fit;
}

// Rounding in a score is in proportion to the largest sum that its terms could have.
static double rounding_of_scores(const gk_train_problem *problem, const double *parameters) {
    size_t width = problem->data.rows.width;
    double largest = 1;
    for (size_t score = 0; score < problem->scores; score++) {
        const double *weights = parameters + score * problem->pitch;
        double sum = fabs(weights[width]);
        for (size_t column = 0; column < width; column++) {
            sum += fabs(weights[column]) * problem->reach[column];
        }
        largest = fmax(largest, sum);
    }
    return 1e-12 * largest;
}

static bool kernels_agree(const gk_training *training, const gk_train_problem *sample) {
    size_t length = gk_parameter_count(sample);
    size_t width = sample->data.rows.width;
    double *parameters = gk_alloc(3 * length, sizeof *parameters);
    double *given = parameters + length;
    double *expected = given + length;
    gk_get_vector(&training->objective, parameters, training->iterate.parameters);
    const gk_design_kernel *design = gk_needs_design(&training->options, sample->data.sparse)
                                         ? gk_design_kernel_of(training->back_end, &sample->data)
                                         : NULL;
    double loss = evaluate_with(training->back_end->logreg, design, sample, parameters, given).loss;
    loss -= evaluate_with(&gk_logreg_ref_kernel, NULL, sample, parameters, expected).loss;
    double allowed = rounding_of_scores(sample, parameters) * sample->data.heaviest *
                     (double)sample->data.rows.count;
    bool agree = fabs(loss) <= allowed;
    for (size_t at = 0; at < length; at++) {
        size_t column = at % sample->pitch;
        agree &= fabs(given[at] - expected[at]) <=
                 allowed * (column < width ? sample->reach[column] : 1);
    }
    free(parameters);
    return agree;
}

bool gk_training_verify(gk_training *training, size_t wanted) {
    const gk_logreg_problem *data = &training->problem.data;
    size_t total = gk_row_total(&training->problem);
    size_t count = 0;
    size_t *chosen =
        gk_own_rows_among(&data->rows, gk_shuffle_of(gk_scramble(training->options.seed), total),
                          gk_least(wanted, total), &count);
    // The stand-in's blocks may have filled the card, so they make room for the sample.
    if (count > 0 && training->stand_in.state) {
        training->stand_in.kernel.close(training->stand_in.state);
        training->stand_in.state = training->objective.state = NULL;
    }
    size_t step = training->stand_in.streamed_rows > 0 ? STREAMED_ROWS : count;
    bool agree = true;
    for (size_t first = 0; agree && first < count; first += step) {
        gk_row_copies copies =
            gk_row_copies_gather(data, chosen + first, gk_least(step, count - first));
        gk_train_problem sample = training->problem;
        sample.data = gk_problem_on(data, &copies);
        sample.data.replicas = 0;
        agree = kernels_agree(training, &sample);
        gk_row_copies_free(&copies);
    }
    gk_free_big(chosen);
    return agree;
}
