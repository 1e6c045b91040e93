// A category that no training row of the fold has needs no care: its column is all zeros there, so
// its coefficient stays at zero, which is how an unseen category scores.
#include "algo/train/cross_validation/fold.h"

#include "algo/train/cross_validation/card_scorer.h"
#include "algo/train/input.h"
#include "common/memory.h"
#include "model/pruning.h"

#include <stdlib.h>

// The training rows of a fold, or its held-out ones.
typedef struct {
    gk_row_copies copies;
    gk_logreg_problem rows;
    double **imputed; // the cells in the copies, one for each of the split's; NULL for the others
} part;

struct gk_fold_rows {
    part training;
    part held_out;
    gk_train_input input;
    gk_training *job;       // NULL until the first fit
    gk_card_scorer *scorer; // may be NULL
};

// Another mean may not fit the type that the rows are stored in.
static void widen(gk_row_subset *subset) {
    gk_rows *rows = &subset->rows;
    double *values = gk_alloc_big(rows->count, rows->width * sizeof *values);
    gk_rows_load(rows, 0, rows->count, values);
    gk_rows wide = {values, GK_FLOAT64, rows->count, .width = rows->width};
    gk_row_subset_free(subset);
    *subset = (gk_row_subset){wide, .values = (char *)values};
}

static void find_imputed(part *own, const gk_split *split, const size_t *chosen, size_t count) {
    gk_row_copies *copies = &own->copies;
    own->imputed = gk_alloc_big(split->imputed_count, sizeof *own->imputed);
    if (split->imputed_count > 0 && !split->input->sparse &&
        copies->subset.rows.type != GK_FLOAT64) {
        widen(&copies->subset);
    }
    for (size_t at = 0, row = 0; at < split->imputed_count; at++) {
        gk_cell_place cell = split->imputed[at];
        while (row < count && chosen[row] < cell.row) {
            row++;
        }
        if (row < count && chosen[row] == cell.row) {
            own->imputed[at] = split->input->sparse
                                   ? gk_sparse_find(&copies->sparse, row, cell.column)
                                   : (double *)copies->subset.values +
                                         row * copies->subset.rows.width + cell.column;
        }
    }
}

// Imputed cells would not get their values back.
static bool trains_in_place(const gk_split *split) {
    return split->takes_turns && split->input->sparse && split->imputed_count == 0;
}

static void open_part(part *own, const gk_fold *fold, bool is_held_out) {
    const gk_train_input *input = fold->split->input;
    gk_logreg_problem all = {.rows = input->rows,
                             .labels = input->labels,
                             .weights = input->weights,
                             .classes = input->model->logistic.class_count,
                             .sparse = input->sparse};
    size_t *chosen = gk_alloc_big(all.rows.count + 1, sizeof *chosen);
    size_t count = 0;
    for (size_t row = 0; row < all.rows.count; row++) {
        chosen[count] = row;
        count += (fold->split->fold_of_row[row] == fold->number) == is_held_out;
    }
    if (!is_held_out && trains_in_place(fold->split)) {
        own->copies = gk_row_copies_of_labels(&all, chosen, count);
        own->copies.sparse =
            gk_sparse_leave_out(all.sparse, fold->split->fold_of_row, fold->number);
    } else {
        own->copies = gk_row_copies_gather(&all, chosen, count);
    }
    own->copies.spread = all.rows.spread ? gk_spread_of(count) : NULL;
    find_imputed(own, fold->split, chosen, count);
    own->rows = gk_problem_on(&all, &own->copies);
    // A fold has its own means in the cells that are imputed.
    if (fold->split->gpu && !all.sparse && fold->split->imputed_count == 0) {
        gk_gpu_prefetch_part(fold->split->gpu, &own->rows.rows, &all.rows, chosen);
    }
    gk_free_big(chosen);
}

static void close_part(part *own) {
    gk_row_copies_free(&own->copies);
    gk_free_big(own->imputed);
}

static gk_train_input input_on(gk_fold *fold, const part *training) {
    gk_train_input input = *fold->split->input;
    input.rows = training->rows.rows;
    input.sparse = training->rows.sparse;
    input.labels = training->rows.labels;
    input.weights = training->rows.weights;
    input.columns = fold->columns;
    input.model = &fold->model;
    input.start = NULL;
    return input;
}

static void impute(const gk_split *split, const part *own, const double *means) {
    for (size_t at = 0; means && at < split->imputed_count; at++) {
        if (own->imputed[at]) {
            *own->imputed[at] = means[split->imputed[at].column];
        }
    }
}

// With its imputed cells set to zero, a column's mean over all the training rows gives that of the
// values that are present.
static double *fit_means(const gk_fold *fold, const part *training) {
    const gk_split *split = fold->split;
    const gk_rows *rows = &training->rows.rows;
    double *means = gk_alloc_zeroed(rows->width, sizeof *means);
    double *missing = gk_alloc_zeroed(rows->width, sizeof *missing);
    impute(split, training, means);
    for (size_t at = 0; at < split->imputed_count; at++) {
        missing[split->imputed[at].column] += training->imputed[at] != NULL;
    }
    gk_reduce_across(rows->spread, missing, rows->width, GK_ADD_NUMBERS);
    gk_column_stats *columns = gk_stats_of_either(rows, training->rows.sparse);
    double total = (double)gk_total_rows(rows);
    for (size_t column = 0; column < rows->width; column++) {
        means[column] = missing[column] < total
                            ? columns[column].mean * (total / (total - missing[column]))
                            : 0;
    }
    free(columns);
    free(missing);
    return means;
}

// Fits the means and the scaling.
static void begin_model(gk_fold *fold, const part *training) {
    const gk_model *whole = fold->split->input->model;
    fold->model =
        (gk_model){.kind = GK_MODEL_LOGISTIC,
                   .schema = whole->schema,
                   .scaling = whole->scaling,
                   .logistic = {whole->logistic.class_count, .classes = whole->logistic.classes}};
    fold->model.schema.means = whole->schema.means ? fit_means(fold, training) : NULL;
    impute(fold->split, training, fold->model.schema.means);
    gk_train_input input = input_on(fold, training);
    gk_describe_input(&input);
    fold->columns = input.columns;
}

// The optimum moves smoothly with the logarithm of an L2 penalty, so the line through the last two
// leads nearer to the next than the last one is. The result replaces the older.
static const double *predict_start(gk_fold *fold, const gk_train_options *options, size_t count) {
    const double most_share = 1.5; // of the last move
    const gk_path_point *last = &fold->path[0];
    const gk_path_point *older = &fold->path[1];
    if (!last->parameters || !older->parameters || options->l1_ratio > 0) {
        return last->parameters;
    }
    double share = fmin(log(options->l2 / last->l2) / log(last->l2 / older->l2), most_share);
    for (size_t at = 0; at < count; at++) {
        older->parameters[at] =
            last->parameters[at] + share * (last->parameters[at] - older->parameters[at]);
    }
    return older->parameters;
}

static void open_rows(gk_fold *fold) {
    gk_fold_rows *rows = fold->rows = gk_alloc_zeroed(1, sizeof *rows);
    open_part(&rows->held_out, fold, true); // before the training rows can overwrite them
    open_part(&rows->training, fold, false);
    if (!fold->columns) {
        begin_model(fold, &rows->training);
    }
    impute(fold->split, &rows->training, fold->model.schema.means);
    impute(fold->split, &rows->held_out, fold->model.schema.means);
    rows->input = input_on(fold, &rows->training);
}

static void train(gk_fold *fold, const gk_train_options *options) {
    gk_fold_rows *rows = fold->rows;
    const gk_logreg_problem *shape = &rows->training.rows;
    size_t count = gk_score_count(shape->classes) * gk_logreg_pitch(shape);
    rows->input.start_parameters = predict_start(fold, options, count);
    if (rows->job) {
        gk_training_restart(rows->job, options);
    } else {
        // Folds on the CPU may be opened side by side, so they cannot share a device.
        gk_device cpu = {.kind = GK_DEVICE_CPU, .forced = fold->split->device->forced};
        rows->job =
            gk_training_open(&rows->input, options, fold->split->gpu ? fold->split->device : &cpu);
        rows->scorer = gk_card_scorer_open(rows->job, &rows->held_out.rows);
    }
    gk_training *training = rows->job;
    gk_training_begin(training);
    while (gk_training_step(training)) {
    }
    gk_training_update_model(training);
    free(fold->path[1].parameters);
    fold->path[1] = fold->path[0];
    fold->path[0] = (gk_path_point){options->l2, NULL};
    if (training->state == GK_CONVERGED && options->solver != GK_SOLVER_SGD &&
        options->max_iterations == SIZE_MAX) {
        fold->path[0].parameters = gk_alloc(count, sizeof(double));
        gk_get_vector(&training->objective, fold->path[0].parameters, training->iterate.parameters);
    }
}

gk_fold_result gk_fit_fold(gk_fold *fold, const gk_train_options *options) {
    if (!fold->rows) {
        open_rows(fold);
    }
    train(fold, options);
    gk_fold_result result = {.nonzeros = gk_count_nonzero_weights(&fold->model),
                             .evaluations = fold->rows->job->objective.evaluations,
                             .state = fold->rows->job->state};
    gk_card_scorer *scorer = fold->rows->scorer;
    gk_score_fold(&fold->model, &fold->rows->held_out.rows, scorer ? gk_card_scores(scorer) : NULL,
                  fold->split->ranks_rows, result.metrics);
    free(fold->model.logistic.weights);
    fold->model.logistic.weights = NULL;
    return result;
}

void gk_fold_drop_rows(gk_fold *fold) {
    gk_card_scorer_close(fold->rows->scorer);
    gk_training_close(fold->rows->job);
    if (trains_in_place(fold->split)) {
        gk_sparse_put_back(fold->split->input->sparse, fold->split->fold_of_row, fold->number,
                           &fold->rows->training.copies.sparse, fold->rows->held_out.rows.sparse);
    }
    close_part(&fold->rows->training);
    close_part(&fold->rows->held_out);
    if (fold->split->gpu) {
        gk_gpu_cancel_prefetches(fold->split->gpu);
    }
    free(fold->rows);
    fold->rows = NULL;
}

void gk_fold_release(gk_fold *fold) {
    free(fold->model.schema.means);
    free(fold->model.shift);
    free(fold->model.scale);
    free(fold->model.logistic.centre);
    free((void *)fold->columns);
    free(fold->path[0].parameters);
    free(fold->path[1].parameters);
}
