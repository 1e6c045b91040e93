#include "algo/train/problem.h"

#include "common/error.h"
#include "common/memory.h"
#include "common/sorting.h"
#include "rows/row_access.h"
#include "runtime/parallel.h"
#include "runtime/region.h"

#include <stdlib.h>

enum { SAMPLE_ROWS = 129 };

// Sums over any number of rows, and reciprocals, stay within float64 between these.
static const double largest_reach = 1e280;
static const double smallest_size = 1e-280;

static void sum_class_weights(gk_train_problem *problem) {
    const gk_logreg_problem *data = &problem->data;
    for (size_t label = 0; label < data->classes; label++) {
        problem->class_weights[label] = 0;
    }
    for (size_t row = 0; row < data->rows.count; row++) {
        problem->class_weights[data->labels[row]] += gk_logreg_weight(data, row);
    }
    gk_reduce_across(data->rows.spread, problem->class_weights, data->classes, GK_ADD_NUMBERS);
    problem->total_weight = 0;
    for (size_t label = 0; label < data->classes; label++) {
        problem->total_weight += problem->class_weights[label];
    }
}

static size_t count_weighted_classes(const gk_train_problem *problem) {
    size_t count = 0;
    for (size_t label = 0; label < problem->data.classes; label++) {
        count += problem->class_weights[label] > 0;
    }
    return count;
}

static void weigh_rows(gk_train_problem *problem, const double *given, bool balanced) {
    gk_logreg_problem *data = &problem->data;
    size_t rows = data->rows.count;
    data->weights = given;
    data->heaviest = problem->weight_unit = 1;
    sum_class_weights(problem);
    size_t classes = count_weighted_classes(problem);
    if (classes < 2) {
        gk_fail(GK_EXIT_DATA, "training needs two classes, but %s any weight",
                classes ? "only one has" : "none has");
    }
    if (!(problem->total_weight < largest_reach && problem->total_weight > smallest_size)) {
        gk_fail(GK_EXIT_DATA, "the weights add up to %g, which is too far from 1; rescale them",
                problem->total_weight);
    }
    if (!given && !balanced) {
        return;
    }
    problem->weight_unit = ldexp(1, ilogb(problem->total_weight / (double)gk_row_total(problem)));
    problem->weights = gk_alloc_big(rows, sizeof *problem->weights);
    double even_share = problem->total_weight / (double)classes;
    for (size_t row = 0; row < rows; row++) {
        double weight = gk_logreg_weight(data, row);
        if (balanced && weight > 0) {
            weight = weight / problem->class_weights[data->labels[row]] * even_share;
        }
        problem->weights[row] = weight / problem->weight_unit;
        data->heaviest = fmax(data->heaviest, problem->weights[row]);
    }
    gk_reduce_across(data->rows.spread, &data->heaviest, 1, GK_MOST_NUMBER);
    data->weights = problem->weights;
    sum_class_weights(problem);
}

typedef struct {
    gk_train_problem *problem;
    const gk_train_input *input;
    const gk_train_options *options;
    double *sample; // of rows
    size_t sample_rows;
    double *outlier_ratios;
} column_job;

// The mean, unless far values have dragged it away from nearly all the others, whose digits
// centring would then destroy.
static double usual_value(const gk_column_stats *column, const double *sorted, size_t count) {
    bool is_inside =
        column->mean > sorted[count / 16] && column->mean < sorted[count - 1 - count / 16];
    return is_inside ? column->mean : sorted[count / 2];
}

// The median distance from the median, of the values that differ from it. 0 if none does.
static double usual_distance(const double *sorted, size_t count) {
    double median = sorted[count / 2];
    double distances[SAMPLE_ROWS];
    size_t differing = 0;
    for (size_t at = 0; at < count; at++) {
        if (sorted[at] != median) {
            distances[differing++] = fabs(sorted[at] - median);
        }
    }
    gk_sort_numbers(distances, differing);
    return differing ? distances[(differing - 1) / 2] : 0;
}

static size_t drop_repeats(double *sorted, size_t count) {
    size_t distinct = 1;
    for (size_t at = 1; at < count; at++) {
        if (sorted[at] != sorted[distinct - 1]) {
            sorted[distinct++] = sorted[at];
        }
    }
    return distinct;
}

typedef struct {
    double middle;
    double distance;
} location;

// Finds where a column's ordinary values lie. A code for a missing value may fill most of the rows,
// so the same is found for the distinct values, and those decide if the two disagree widely.
static location location_of(const gk_column_stats *column, double *sample, size_t count) {
    const double far = 1e3;
    gk_sort_numbers(sample, count);
    location of_all = {usual_value(column, sample, count), usual_distance(sample, count)};
    size_t distinct = drop_repeats(sample, count);
    location of_distinct = {sample[distinct / 2], usual_distance(sample, distinct)};
    return fabs(of_all.middle - of_distinct.middle) > far * of_distinct.distance ? of_distinct
                                                                                 : of_all;
}

static void set_centre(const column_job *job, size_t column, double middle) {
    gk_train_problem *problem = job->problem;
    const gk_column_stats *stats = &job->input->columns[column];
    const gk_model *model = job->input->model;
    // Without an intercept to make up for it, the origin cannot move.
    double origin = model->shift ? model->shift[column] : 0;
    double centre = job->options->intercept ? middle : origin;
    problem->centre[column] = centre;
    problem->reach[column] = fmax(fabs(stats->max - centre), fabs(stats->min - centre));
    problem->deviations[column] = hypot(stats->deviation, stats->mean - centre);
}

static void describe_column(const column_job *job, size_t column) {
    const gk_column_stats *stats = &job->input->columns[column];
    if (job->input->sparse) {
        // The end of the range that is nearer to zero removes an offset, but leaves zeros as zeros.
        set_centre(job, column, fmin(fmax(0, stats->min), stats->max));
        job->outlier_ratios[column] = 1;
        return;
    }
    double sample[SAMPLE_ROWS] = {0};
    for (size_t at = 0; at < job->sample_rows; at++) {
        sample[at] = job->sample[at * job->problem->data.rows.width + column];
    }
    location usual = location_of(stats, sample, job->sample_rows);
    set_centre(job, column, usual.middle);
    double distance = usual.distance > 0 ? usual.distance : stats->deviation;
    job->outlier_ratios[column] = distance > 0 ? (stats->max - stats->min) / distance : 1;
}

static void describe_column_range(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    for (size_t column = begin; column < end; column++) {
        describe_column(context, column);
    }
}

static void choose_unit(gk_train_problem *problem, const gk_train_input *input, size_t column) {
    double size = hypot(problem->deviations[column],
                        2 * problem->roots[column] / sqrt(problem->total_weight));
    bool is_constant = problem->reach[column] == 0;
    if (!is_constant &&
        !(problem->reach[column] < largest_reach && size < largest_reach && size > smallest_size)) {
        gk_fail(GK_EXIT_DATA,
                "column %s: with values from %g to %g, training would overflow float64; use other "
                "units",
                gk_quote(input->names[column]).text, input->columns[column].min,
                input->columns[column].max);
    }
    problem->units[column] = is_constant ? 0 : 1 / size;
    problem->roots[column] = is_constant ? 0 : problem->roots[column];
}

void gk_penalise(gk_train_problem *problem, const gk_train_input *input,
                 const gk_train_options *options) {
    problem->penalised = options->l2 > 0;
    problem->has_l1 = options->l2 > 0 && options->l1_ratio > 0;
    problem->has_l2 = options->l2 > 0 && options->l1_ratio < 1;
    double root = sqrt(options->l2 * (1 - options->l1_ratio)) / sqrt(problem->weight_unit);
    double l1_weight = options->l2 * options->l1_ratio / problem->weight_unit;
    for (size_t column = 0; column < input->rows.width; column++) {
        double scale = input->model->scale ? input->model->scale[column] : 1;
        problem->roots[column] = root * scale;
        problem->l1_weights[column] = l1_weight * scale;
        choose_unit(problem, input, column);
    }
}

// Samples the first rows, in a random order, whose weight is not zero.
static void draw_sample(column_job *job) {
    const gk_logreg_problem *data = &job->problem->data;
    size_t total = gk_total_rows(&data->rows);
    gk_shuffle order = gk_shuffle_of(0, total);
    for (size_t first = 0; first < total && job->sample_rows < SAMPLE_ROWS; first += SAMPLE_ROWS) {
        size_t count = gk_least(total - first, SAMPLE_ROWS);
        size_t numbers[SAMPLE_ROWS];
        double weights[SAMPLE_ROWS];
        for (size_t at = 0; at < count; at++) {
            numbers[at] = gk_shuffled(&order, first + at);
        }
        gk_collect(&data->rows, data->weights, sizeof *weights, numbers, count, weights);
        for (size_t at = 0; at < count && job->sample_rows < SAMPLE_ROWS; at++) {
            if (!data->weights || weights[at] > 0) {
                gk_rows_collect(&data->rows, numbers[at],
                                job->sample + job->sample_rows++ * data->rows.width);
            }
        }
    }
}

static void describe_columns(gk_train_problem *problem, const gk_train_input *input,
                             const gk_train_options *options) {
    const gk_rows *rows = &input->rows;
    column_job job = {problem, input, options, .sample_rows = 0};
    job.outlier_ratios = gk_alloc(rows->width, sizeof(double));
    if (!input->sparse) {
        job.sample =
            gk_alloc(gk_least(gk_total_rows(rows), SAMPLE_ROWS), rows->width * sizeof(double));
        draw_sample(&job);
    }
    gk_parallel_ranges(rows->width, 64, describe_column_range, &job);
    problem->deviations[rows->width] = 1;
    problem->units[rows->width] = options->intercept;
    problem->outlier_column = gk_highest(job.outlier_ratios, rows->width);
    problem->outlier_ratio = job.outlier_ratios[problem->outlier_column];
    free(job.sample);
    free(job.outlier_ratios);
}

gk_train_problem gk_train_problem_of(const gk_train_input *input, const gk_train_options *options) {
    size_t classes = input->model->logistic.class_count;
    gk_train_problem problem = {
        .data = {.rows = input->rows,
                 .labels = input->labels,
                 .classes = classes,
                 .sparse = input->sparse},
        .scores = gk_score_count(classes),
        .class_weights = gk_alloc(classes, sizeof(double)),
    };
    problem.pitch = gk_logreg_pitch(&problem.data);
    problem.deviations = gk_alloc_zeroed(problem.pitch, sizeof(double));
    problem.roots = gk_alloc_zeroed(problem.pitch, sizeof(double));
    problem.l1_weights = gk_alloc_zeroed(problem.pitch, sizeof(double));
    problem.units = gk_alloc_zeroed(problem.pitch, sizeof(double));
    problem.data.centre = problem.centre = gk_alloc_zeroed(problem.pitch, sizeof(double));
    problem.data.reach = problem.reach = gk_alloc(input->rows.width, sizeof(double));
    weigh_rows(&problem, input->weights, options->balanced);
    describe_columns(&problem, input, options);
    gk_penalise(&problem, input, options);
    return problem;
}

void gk_train_problem_release(gk_train_problem *problem) {
    free(problem->class_weights);
    free(problem->deviations);
    free(problem->roots);
    free(problem->l1_weights);
    free(problem->units);
    free(problem->centre);
    free(problem->reach);
    gk_free_big(problem->weights);
    gk_row_copies_free(&problem->dealt);
    *problem = (gk_train_problem){0};
}
