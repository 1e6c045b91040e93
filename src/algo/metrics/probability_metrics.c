#include "algo/metrics/probability_metrics.h"

#include "common/memory.h"
#include "rows/row_access.h"
#include "runtime/parallel.h"

#include <float.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

#define NO_COLUMN SIZE_MAX

enum { TOP = 5, TERMS_BETWEEN_CARRIES = 1 << 20 };

static size_t *columns_of_classes(const gk_class_probabilities *table) {
    size_t *columns = gk_alloc(table->class_count, sizeof *columns);
    for (size_t at = 0; at < table->class_count; at++) {
        columns[at] = NO_COLUMN;
    }
    for (size_t column = 0; column < table->columns; column++) {
        columns[table->class_of_column[column]] = column;
    }
    return columns;
}

static double probability_at(const gk_class_probabilities *table, size_t row, size_t column) {
    return column == NO_COLUMN ? 0 : fmax(table->values[row * table->columns + column], 0);
}

static bool is_in_top(const gk_class_probabilities *table, size_t row, size_t own) {
    const double *values = table->values + row * table->columns;
    size_t above = 0;
    for (size_t column = 0; column < table->columns && above < TOP; column++) {
        above += values[column] > values[own] ||
                 (values[column] == values[own] &&
                  table->class_of_column[column] > table->class_of_column[own]);
    }
    return above < TOP;
}

typedef struct {
    const gk_class_probabilities *table;
    size_t *columns;
    gk_probability_tally *tally;
    pthread_mutex_t lock;
} tally_job;

static void tally_range(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    tally_job *job = context;
    gk_probability_tally own = {0};
    for (size_t row = begin; row < end; row++) {
        size_t column = job->columns[job->table->class_of_row[row]];
        double probability = probability_at(job->table, row, column);
        gk_total_add(own.loss.limbs, 1,
                     -log(fmin(fmax(probability, DBL_EPSILON), 1 - DBL_EPSILON)));
        own.in_top5 += column != NO_COLUMN && is_in_top(job->table, row, column);
        if (++own.rows % TERMS_BETWEEN_CARRIES == 0) {
            gk_total_carry(own.loss.limbs, 1);
        }
    }
    pthread_mutex_lock(&job->lock);
    job->tally->rows += own.rows;
    job->tally->in_top5 += own.in_top5;
    for (size_t limb = 0; limb < GK_TOTAL_LIMBS; limb++) {
        job->tally->loss.limbs[limb] += own.loss.limbs[limb];
    }
    gk_total_carry(job->tally->loss.limbs, 1);
    pthread_mutex_unlock(&job->lock);
}

void gk_tally_probabilities(gk_probability_tally *tally, const gk_class_probabilities *more) {
    tally_job job = {more, columns_of_classes(more), tally, PTHREAD_MUTEX_INITIALIZER};
    gk_parallel_ranges(more->rows, gk_rows_per_task(more->columns + 8), tally_range, &job);
    free(job.columns);
}

double gk_log_loss(const gk_probability_tally *tally) {
    return tally->rows > 0 ? gk_total_value(tally->loss) / (double)tally->rows : NAN;
}

double gk_top5_accuracy(const gk_probability_tally *tally) {
    return tally->rows > 0 ? (double)tally->in_top5 / (double)tally->rows : NAN;
}

gk_class_column gk_class_column_of(const gk_class_probabilities *all, size_t positive) {
    size_t column = 0;
    while (!all->are_scores && column < all->columns && all->class_of_column[column] != positive) {
        column++;
    }
    return (gk_class_column){all, positive, column < all->columns ? column : NO_COLUMN};
}

double gk_class_score(const gk_class_column *column, size_t row) {
    const gk_class_probabilities *table = column->table;
    return table->are_scores ? table->values[row] : probability_at(table, row, column->column);
}

static double squared_error(const gk_class_probabilities *all, size_t row, size_t column,
                            size_t at) {
    double error = probability_at(all, row, column) - (all->class_of_row[row] == at);
    return error * error;
}

double gk_brier_score(const gk_class_probabilities *all, size_t positive) {
    size_t *columns = columns_of_classes(all);
    size_t first = positive == GK_EVERY_CLASS ? 0 : positive;
    size_t end = positive == GK_EVERY_CLASS ? all->class_count : positive + 1;
    gk_total total = {0};
    for (size_t row = 0; row < all->rows; row++) {
        double sum = 0;
        for (size_t at = first; at < end; at++) {
            sum += squared_error(all, row, columns[at], at);
        }
        gk_total_add(total.limbs, 1, sum);
        if (row % TERMS_BETWEEN_CARRIES == 0) {
            gk_total_carry(total.limbs, 1);
        }
    }
    free(columns);
    return gk_total_value(total) / (double)all->rows / (end - first == 2 ? 2 : 1);
}

static double plain_score(const void *column, size_t row) {
    return gk_class_score(column, row);
}

// Near 1 a probability has few digits left, or none, to tell rows apart. The other classes' small
// probabilities keep theirs, so such rows are ordered by those, above all other rows.
static double unsaturated_score(const void *context, size_t row) {
    const double saturated = 1e-6;
    const double rounding = 1e-7; // of a probability that was once a float32
    const gk_class_column *own = context;
    if (own->column == NO_COLUMN) {
        return 0;
    }
    const double *values = own->table->values + row * own->table->columns;
    double rest = 1 - values[own->column];
    if (own->table->are_scores || rest >= saturated) {
        return values[own->column];
    }
    double others = 0;
    double highest_logarithm = -INFINITY;
    for (size_t column = 0; column < own->table->columns; column++) {
        if (values[column] < 0) {
            highest_logarithm = fmax(highest_logarithm, values[column]);
        } else if (column != own->column) {
            others += values[column];
        }
    }
    rest = others > 0 && fabs(others - rest) <= rounding ? others : rest;
    return -(rest > 0 ? log(rest) : highest_logarithm);
}

static gk_scored_rows scored_by(const gk_class_column *column,
                                double (*score)(const void *, size_t)) {
    return (gk_scored_rows){column->table->rows, column->table->class_of_row, column->positive,
                            score, column};
}

gk_ranking gk_rank_by_class_score(const gk_class_column *column) {
    gk_scored_rows scored = scored_by(column, plain_score);
    return gk_ranking_of(&scored);
}

typedef struct {
    const gk_class_probabilities *table;
    size_t *classes; // those that count
    gk_ranking_metrics *metrics;
    gk_roc_curve *curves; // may be NULL
} ranking_job;

static void rank_class(void *context, size_t task, size_t worker) {
    (void)worker;
    const ranking_job *job = context;
    gk_class_column column = gk_class_column_of(job->table, job->classes[task]);
    gk_scored_rows scored = scored_by(&column, unsaturated_score);
    job->metrics[task] = gk_score_ranking(&scored, job->curves ? &job->curves[task] : NULL);
}

static size_t list_true_classes(const gk_class_probabilities *all, size_t *classes) {
    bool *is_true = gk_alloc_zeroed(all->class_count, sizeof *is_true);
    for (size_t row = 0; row < all->rows; row++) {
        is_true[all->class_of_row[row]] = true;
    }
    size_t count = 0;
    for (size_t at = 0; at < all->class_count; at++) {
        if (is_true[at]) {
            classes[count++] = at;
        }
    }
    free(is_true);
    return count;
}

gk_ranking_metrics gk_score_class_ranking(const gk_class_probabilities *all, size_t positive,
                                          gk_roc_curve **curves, size_t *curve_count) {
    if (all->rows == 0) {
        return (gk_ranking_metrics){NAN, NAN};
    }
    ranking_job job = {all, gk_alloc(all->class_count, sizeof(size_t)),
                       gk_alloc(all->class_count, sizeof(gk_ranking_metrics)), NULL};
    job.classes[0] = positive;
    size_t count = positive == GK_EVERY_CLASS ? list_true_classes(all, job.classes) : 1;
    job.curves = curves ? gk_alloc(count, sizeof *job.curves) : NULL;
    gk_parallel_for(count, rank_class, &job);
    gk_ranking_metrics sum = {0, 0};
    for (size_t at = 0; at < count; at++) {
        sum.roc_auc += job.metrics[at].roc_auc;
        sum.average_precision += job.metrics[at].average_precision;
    }
    if (curves) {
        *curves = job.curves;
        *curve_count = isnan(sum.roc_auc) ? 0 : count;
    }
    free(job.classes);
    free(job.metrics);
    return (gk_ranking_metrics){sum.roc_auc / count, sum.average_precision / count};
}
