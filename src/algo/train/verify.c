#include "algo/train/verify.h"

#include "common/error.h"
#include "common/memory.h"
#include "common/row_access.h"
#include "kernels/ref/logreg.h"

#include <stdlib.h>

static gk_fit evaluate_with(const gk_logreg_kernel *kernel, const gk_train_problem *sample,
                            const double *parameters, double *gradient) {
    gk_objective objective;
    if (!gk_objective_open(&objective, sample, kernel, 2 * gk_parameter_count(sample))) {
        gk_fail(GK_EXIT_DEVICE, "--verify: the card has too little free memory for so many rows");
    }
    double *own_parameters = gk_take_vector(&objective);
    double *own_gradient = gk_take_vector(&objective);
    gk_put_vector(&objective, own_parameters, parameters);
    gk_fit fit = kernel->evaluate(objective.state, GK_EXACT, own_parameters, own_gradient);
    gk_get_vector(&objective, gradient, own_gradient);
    gk_objective_close(&objective);
    return fit;
}

// Rounding in a score is in proportion to the largest sum that its terms could have.
static double rounding_of_scores(const gk_train_problem *problem, const double *parameters) {
    size_t width = problem->data.rows.width;
    double largest = 1;
    for (size_t score = 0; score < problem->scores; score++) {
        const double *line = parameters + score * problem->pitch;
        double sum = fabs(line[width]);
        for (size_t column = 0; column < width; column++) {
            sum += fabs(line[column]) * problem->reach[column];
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
    double loss = evaluate_with(training->objective.kernel, sample, parameters, given).loss;
    loss -= evaluate_with(&gk_logreg_ref_kernel, sample, parameters, expected).loss;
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

bool gk_training_verify(const gk_training *training, size_t count) {
    const gk_logreg_problem *data = &training->problem.data;
    count = gk_least(count, data->rows.count);
    if (count == 0) {
        return true;
    }
    gk_shuffle order = gk_shuffle_of(gk_scramble(training->options.seed), data->rows.count);
    size_t *chosen = gk_alloc(count, sizeof *chosen);
    uint32_t *labels = gk_alloc(count, sizeof *labels);
    double *weights = gk_alloc(count, sizeof *weights);
    for (size_t at = 0; at < count; at++) {
        chosen[at] = gk_shuffled(&order, at);
        labels[at] = data->labels[chosen[at]];
        weights[at] = gk_logreg_weight(data, chosen[at]);
    }
    gk_row_subset rows = gk_row_subset_gather(&data->rows, chosen, count);
    gk_train_problem sample = training->problem;
    sample.data.rows = rows.rows;
    sample.data.labels = labels;
    sample.data.weights = weights;
    sample.data.replicas = 0;
    bool agree = kernels_agree(training, &sample);
    gk_row_subset_free(&rows);
    free(chosen);
    free(labels);
    free(weights);
    return agree;
}
