#include "algo/train/parameters.h"

#include "common/error.h"
#include "common/memory.h"
#include "table/columns/strings/labels.h"

#include <stdlib.h>
#include <string.h>

// For each of `names`, its place among `known`, or GK_NO_SYMBOL. Warns of those that have none.
static gk_symbol *match_names(char *const *names, size_t count, char *const *known,
                              size_t known_count, const char *what, bool may_lack_some) {
    gk_label_index index = gk_label_index_of((const char *const *)known, known_count);
    gk_symbol *places = gk_alloc(count, sizeof *places);
    size_t unknown = 0;
    const char *example = "";
    for (size_t at = count; at-- > 0;) {
        size_t place = gk_label_index_find(&index, names[at], strlen(names[at]));
        places[at] = place == GK_NONE ? GK_NO_SYMBOL : (gk_symbol)place;
        unknown += place == GK_NONE;
        example = place == GK_NONE ? names[at] : example;
    }
    if (unknown == count) {
        gk_fail(GK_EXIT_DATA, "--init: the model has none of the %s, such as %s", what,
                gk_quote(example).text);
    }
    if (unknown > 0 && !may_lack_some) {
        gk_warn("--init: the model lacks %zu of the %s, such as %s; those start from zero", unknown,
                what, gk_quote(example).text);
    }
    gk_label_index_release(&index);
    return places;
}

static gk_symbol *match_features(const gk_train_input *input) {
    const gk_schema *known = &input->start->schema;
    size_t width = input->rows.width;
    size_t known_width = gk_schema_width(known);
    const gk_schema *own = &input->model->schema;
    bool by_position = known_width == width && !(known->named && own->named) &&
                       !known->omits_zeros && !own->omits_zeros;
    char **known_names = gk_schema_feature_names(known);
    gk_symbol *places = match_names(by_position ? known_names : input->names, width, known_names,
                                    known_width, "features", known->omits_zeros);
    free(known_names);
    return places;
}

// Converts one class's weights in the starting model to the problem's units and centre.
static void convert_class(const gk_train_problem *problem, const gk_model *start,
                          const gk_symbol *features, size_t known_class, double *converted) {
    size_t width = problem->data.rows.width;
    size_t known_width = gk_schema_width(&start->schema);
    bool is_binary = start->logistic.class_count == 2;
    if (is_binary && known_class == 0) {
        return;
    }
    const double *weights =
        start->logistic.weights + (is_binary ? 0 : known_class) * (known_width + 1);
    converted[width] = weights[known_width];
    for (size_t column = 0; column < width; column++) {
        gk_symbol known = features[column];
        if (known != GK_NO_SYMBOL) {
            double scale = start->scale ? start->scale[known] : 1;
            double centre =
                (problem->centre[column] - (start->shift ? start->shift[known] : 0)) / scale;
            converted[column] = weights[known] / scale;
            converted[width] += weights[known] * (centre - start->logistic.centre[known]);
        }
    }
}

static void copy_start(const gk_train_problem *problem, const gk_train_input *input,
                       double *by_class) {
    const gk_model *start = input->start;
    gk_symbol *features = match_features(input);
    gk_symbol *classes =
        match_names(input->model->logistic.classes, problem->data.classes, start->logistic.classes,
                    start->logistic.class_count, "classes", false);
    for (size_t label = 0; label < problem->data.classes; label++) {
        if (classes[label] != GK_NO_SYMBOL) {
            convert_class(problem, start, features, classes[label],
                          by_class + label * problem->pitch);
        }
    }
    free(features);
    free(classes);
}

void gk_prior_parameters(const gk_train_problem *problem, double *parameters) {
    const double least_share = 1e-12; // for a class whose rows all have weight 0
    size_t classes = problem->data.classes;
    size_t width = problem->data.rows.width;
    double *logs = gk_alloc(classes, sizeof *logs);
    double mean = 0;
    for (size_t label = 0; label < classes; label++) {
        logs[label] = log(fmax(problem->class_weights[label] / problem->total_weight, least_share));
        mean += logs[label] / (double)classes;
    }
    for (size_t score = 0; problem->units[width] > 0 && score < problem->scores; score++) {
        parameters[score * problem->pitch + width] =
            classes == 2 ? logs[1] - logs[0] : logs[score] - mean;
    }
    free(logs);
}

double *gk_starting_parameters(const gk_train_problem *problem, const gk_train_input *input) {
    size_t pitch = problem->pitch;
    double *parameters = gk_alloc_zeroed(problem->data.classes, pitch * sizeof *parameters);
    if (input->start_parameters) {
        return memcpy(parameters, input->start_parameters,
                      gk_parameter_count(problem) * sizeof *parameters);
    }
    if (!input->start) {
        gk_prior_parameters(problem, parameters);
        return parameters;
    }
    copy_start(problem, input, parameters);

    // Only differences between classes count, and the optimum's rows sum to zero.
    for (size_t column = 0; problem->scores == 1 && column < pitch; column++) {
        parameters[column] = parameters[pitch + column] - parameters[column];
    }
    if (problem->scores > 1) {
        gk_cpu_vector_ops.balance(&(gk_vectors){.rows = problem->scores, .pitch = pitch},
                                  parameters);
    }
    for (size_t at = 0; at < gk_parameter_count(problem); at++) {
        parameters[at] = problem->units[at % pitch] > 0 ? parameters[at] : 0;
    }
    return parameters;
}

// Scoring sparse rows takes time for every column with a centre, so one is kept only where it saves
// digits. Any other is folded into the intercept.
static bool keeps_centre(const gk_train_problem *problem, size_t column) {
    const double harmless_ratio = 1e3;
    return !problem->data.sparse ||
           fabs(problem->centre[column]) > harmless_ratio * problem->deviations[column];
}

void gk_parameters_to_model(const gk_train_problem *problem, const double *parameters,
                            gk_model *model) {
    size_t width = problem->data.rows.width;
    double *centre = gk_resize(model->logistic.centre, width, sizeof *centre);
    double *weights =
        gk_resize(model->logistic.weights, problem->scores, (width + 1) * sizeof *weights);
    for (size_t column = 0; column < width; column++) {
        double kept = keeps_centre(problem, column) ? problem->centre[column] : 0;
        centre[column] = model->shift ? (kept - model->shift[column]) / model->scale[column] : kept;
    }
    for (size_t score = 0; score < problem->scores; score++) {
        for (size_t column = 0; column <= width; column++) {
            double scale = model->scale && column < width ? model->scale[column] : 1;
            // Adding 0 turns -0 into 0, so that equal weights are equal text.
            weights[score * (width + 1) + column] =
                parameters[score * problem->pitch + column] * scale + 0.0;
        }
        for (size_t column = 0; column < width; column++) {
            if (!keeps_centre(problem, column)) {
                weights[score * (width + 1) + width] -=
                    parameters[score * problem->pitch + column] * problem->centre[column];
            }
        }
    }
    model->logistic.centre = centre;
    model->logistic.weights = weights;
}
