#include "algo/train/newton_cg/loss.h"

#include "algo/train/newton_cg/pieces.h"
#include "common/memory.h"
#include "kernels/cpu/logreg/residuals.h"
#include "kernels/cpu/simd/product.h"
#include "rows/simd.h"
#include "runtime/region.h"

#include <stdlib.h>
#include <string.h>

enum { EXPONENTIAL_WORK = 8 };

gk_loss *gk_loss_open(const gk_train_problem *problem, const gk_design_kernel *kernel) {
    gk_design design = {kernel->open(&problem->data, problem->units), problem->data.rows.width + 1};
    if (!design.state) {
        return NULL;
    }
    size_t lanes = gk_lanes_for(problem->scores);
    size_t length = gk_size_product(problem->data.rows.count, lanes);
    gk_row_vectors by_row = kernel->card ? kernel->card->vectors(design.state)
                                         : (gk_row_vectors){gk_alloc_big(length, sizeof(double)),
                                                            gk_alloc_big(length, sizeof(double)),
                                                            gk_alloc_big(length, sizeof(double))};
    gk_loss *loss = gk_alloc(1, sizeof *loss);
    *loss = (gk_loss){problem,
                      kernel,
                      design,
                      lanes,
                      .scores = by_row.scores,
                      .residuals = by_row.residuals,
                      .work = by_row.work};
    return loss;
}

void gk_loss_close(gk_loss *loss) {
    loss->kernel->close(loss->design.state);
    if (!loss->kernel->card) {
        gk_free_big(loss->scores);
        gk_free_big(loss->residuals);
        gk_free_big(loss->work);
    }
    free(loss);
}

void gk_to_by_column(const gk_loss *loss, const double *parameters, double *by_column) {
    gk_transpose(parameters, loss->problem->scores, loss->design.columns, loss->problem->pitch,
                 by_column, loss->lanes);
}

void gk_from_by_column(const gk_loss *loss, const double *by_column, double *parameters) {
    gk_transpose(by_column, loss->design.columns, loss->problem->scores, loss->lanes, parameters,
                 loss->problem->pitch);
}

static void multiply_transposed(gk_loss *loss, gk_design design, gk_entry_map map,
                                const double *by_row, double *by_column) {
    loss->passes++;
    loss->kernel->multiply_transposed(design.state, map, by_row, by_column);
    gk_reduce_across(loss->problem->data.rows.spread, by_column, design.columns * loss->lanes,
                     GK_ADD_NUMBERS);
}

// Turns the scores of `count` rows from `first` into residuals.
static gk_fit residuals_of(const gk_loss *loss, double *scores, size_t first, size_t count) {
    const gk_logreg_problem *data = &loss->problem->data;
    return gk_cpu_residuals(scores, loss->lanes, count, data->classes, data->labels + first,
                            data->weights ? data->weights + first : NULL);
}

static gk_totals find_residuals(const void *context, size_t begin, size_t end) {
    const gk_loss *loss = context;
    double *residuals = loss->residuals + begin * loss->lanes;
    memcpy(residuals, loss->scores + begin * loss->lanes,
           (end - begin) * loss->lanes * sizeof(double));
    gk_fit fit = residuals_of(loss, residuals, begin, end - begin);
    return (gk_totals){.sums = {fit.loss, fit.errors}};
}

static gk_totals find_curvatures(const void *context, size_t begin, size_t end) {
    const gk_loss *loss = context;
    for (size_t row = begin; row < end; row++) {
        double inverse_weight = gk_inverse_weight(&loss->problem->data, row);
        for (size_t at = row * loss->lanes; at < (row + 1) * loss->lanes; at++) {
            loss->work[at] = gk_curvature_of(loss->residuals[at], inverse_weight);
        }
    }
    return (gk_totals){0};
}

static gk_totals find_magnitudes(const void *context, size_t begin, size_t end) {
    const gk_loss *loss = context;
    for (size_t at = begin * loss->lanes; at < end * loss->lanes; at++) {
        loss->work[at] = fabs(loss->residuals[at]);
    }
    return (gk_totals){0};
}

// These two multiply each row's change of scores, in `work`, by the row's own Hessian.

static gk_totals apply_sigmoid_hessians(const void *context, size_t begin, size_t end) {
    const gk_loss *loss = context;
    double sum = 0;
    for (size_t row = begin; row < end; row++) {
        double change = loss->work[row];
        loss->work[row] = change * gk_curvature_of(loss->residuals[row],
                                                   gk_inverse_weight(&loss->problem->data, row));
        sum += change * loss->work[row];
    }
    return (gk_totals){.sums = {sum}};
}

static double sum_of(const gk_f64x4 *four) {
    return ((*four)[0] + (*four)[1]) + ((*four)[2] + (*four)[3]);
}

// That is diag(p) - p p'. Changes are taken relative to the label's, so that its probability is not
// needed and a row that is all but certain keeps its digits.
GK_ALSO_FOR("avx2")
static gk_totals apply_softmax_hessians(const void *context, size_t begin, size_t end) {
    const gk_loss *loss = context;
    const gk_logreg_problem *data = &loss->problem->data;
    size_t fours = loss->lanes / 4;
    gk_f64x4 curvature = {0};
    for (size_t row = begin; row < end; row++) {
        const gk_f64x4 *residuals = (const gk_f64x4 *)loss->residuals + row * fours;
        gk_f64x4 *changes = (gk_f64x4 *)loss->work + row * fours;
        double *own = loss->work + row * loss->lanes + data->labels[row];
        double own_change = *own;
        gk_f64x4 weighted = {0};
        for (size_t at = 0; at < fours; at++) {
            weighted += residuals[at] * (changes[at] - own_change);
        }
        double mean = sum_of(&weighted) * gk_inverse_weight(data, row);
        for (size_t at = 0; at < fours; at++) {
            gk_f64x4 relative = changes[at] - own_change;
            changes[at] = residuals[at] * (relative - mean);
            curvature += relative * changes[at];
        }
        *own -= sum_of(&weighted);
    }
    return (gk_totals){.sums = {sum_of(&curvature)}};
}

static gk_totals apply_hessians(const void *context, size_t begin, size_t end) {
    const gk_loss *loss = context;
    return (loss->lanes == 1 ? apply_sigmoid_hessians : apply_softmax_hessians)(loss, begin, end);
}

static gk_totals sum_slopes(const void *context, size_t begin, size_t end) {
    const gk_loss *loss = context;
    size_t first = begin * loss->lanes;
    return (gk_totals){.sums = {gk_host_dot(loss->residuals + first, loss->work + first,
                                            end * loss->lanes - first)}};
}

static gk_totals probe_line(const void *context, size_t begin, size_t end) {
    const gk_loss *loss = context;
    size_t length = (end - begin) * loss->lanes;
    const double *changes = loss->work + begin * loss->lanes;
    double *moved = gk_alloc(length, sizeof *moved);
    for (size_t at = 0; at < length; at++) {
        moved[at] = loss->scores[begin * loss->lanes + at] + loss->length * changes[at];
    }
    gk_totals totals = {.sums = {residuals_of(loss, moved, begin, end - begin).loss}};
    totals.sums[1] = gk_host_dot(moved, changes, length);
    free(moved);
    return totals;
}

static gk_totals over_rows(const gk_loss *loss, gk_row_step step) {
    static const struct {
        gk_piece_function *function;
        size_t work;
    } steps[] = {
        [GK_FIND_RESIDUALS] = {find_residuals, EXPONENTIAL_WORK},
        [GK_FIND_CURVATURES] = {find_curvatures, 1},
        [GK_FIND_MAGNITUDES] = {find_magnitudes, 1},
        [GK_APPLY_HESSIANS] = {apply_hessians, 1},
        [GK_SUM_SLOPES] = {sum_slopes, 1},
        [GK_PROBE_LINE] = {probe_line, EXPONENTIAL_WORK},
    };
    const gk_rows *rows = &loss->problem->data.rows;
    gk_totals totals = {0};
    if (loss->kernel->card) {
        loss->kernel->card->take_step(loss->design.state, step, loss->length, totals.sums);
    } else {
        totals = gk_total_over_pieces(rows->count, steps[step].work * loss->lanes,
                                      steps[step].function, loss);
    }
    gk_reduce_across(rows->spread, totals.sums, 2, GK_ADD_NUMBERS);
    return totals;
}

gk_fit gk_loss_evaluate(gk_loss *loss, const double *by_column) {
    loss->kernel->multiply(loss->design.state, by_column, loss->scores);
    gk_totals totals = over_rows(loss, GK_FIND_RESIDUALS);
    return (gk_fit){totals.sums[0], totals.sums[1]};
}

void gk_loss_gradient(gk_loss *loss, double *gradient) {
    multiply_transposed(loss, loss->design, GK_VALUES, loss->residuals, gradient);
}

void gk_loss_diagonal(gk_loss *loss, double *diagonal) {
    over_rows(loss, GK_FIND_CURVATURES);
    multiply_transposed(loss, loss->design, GK_SQUARES, loss->work, diagonal);
}

void gk_loss_gradient_terms(gk_loss *loss, gk_entry_map map, double *sums) {
    over_rows(loss, GK_FIND_MAGNITUDES);
    multiply_transposed(loss, loss->design, map, loss->work, sums);
}

double gk_loss_hessian_product(gk_loss *loss, gk_design design, const double *direction,
                               double *product) {
    loss->kernel->multiply(design.state, direction, loss->work);
    gk_totals totals = over_rows(loss, GK_APPLY_HESSIANS);
    multiply_transposed(loss, design, GK_VALUES, loss->work, product);
    return totals.sums[0];
}

double gk_loss_set_direction(gk_loss *loss, gk_design design, const double *direction) {
    loss->kernel->multiply(design.state, direction, loss->work);
    return over_rows(loss, GK_SUM_SLOPES).sums[0];
}

gk_line_point gk_loss_along(gk_loss *loss, double step) {
    loss->length = step;
    gk_totals totals = over_rows(loss, GK_PROBE_LINE);
    return (gk_line_point){step, totals.sums[0], totals.sums[1]};
}

static double *by_column_copy(const gk_loss *loss, const double *parameters) {
    double *by_column = gk_alloc_big(loss->design.columns, loss->lanes * sizeof *by_column);
    gk_to_by_column(loss, parameters, by_column);
    return by_column;
}

static gk_fit evaluate(void *state, gk_precision precision, const double *parameters,
                       double *gradient) {
    (void)precision;
    gk_loss *loss = state;
    double *by_column = by_column_copy(loss, parameters);
    gk_fit fit = gk_loss_evaluate(loss, by_column);
    if (gradient) {
        gk_loss_gradient(loss, by_column);
        gk_from_by_column(loss, by_column, gradient);
    }
    gk_free_big(by_column);
    return fit;
}

// The ranks' parameters are averaged, each weighted by its share of the rows.
static void run_epoch(void *state, const gk_epoch *epoch, double *parameters) {
    const gk_loss *loss = state;
    const gk_logreg_problem *data = &loss->problem->data;
    size_t length = loss->design.columns * loss->lanes;
    double *by_column = by_column_copy(loss, parameters);
    gk_epoch own = *epoch;
    own.order = gk_shuffle_of(epoch->order.key + gk_rank(), gk_most(data->rows.count, 1));
    loss->kernel->epoch(data, &own, by_column);
    for (size_t at = 0; data->rows.spread && at < length; at++) {
        by_column[at] *= (double)data->rows.count / (double)gk_total_rows(&data->rows);
    }
    gk_reduce_across(data->rows.spread, by_column, length, GK_ADD_NUMBERS);
    gk_from_by_column(loss, by_column, parameters);
    gk_free_big(by_column);
}

static void close_loss(void *state) {
    gk_loss_close(state);
}

const gk_logreg_kernel gk_loss_kernel = {.vectors = &gk_cpu_vector_ops,
                                         .roughest = GK_EXACT,
                                         .close = close_loss,
                                         .evaluate = evaluate,
                                         .epoch = run_epoch};
