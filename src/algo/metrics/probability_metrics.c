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
    return column == NO_COLUMN ? 0 : table->values[row * table->columns + column];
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

void gk_ranking_curve_add(gk_ranking_curve *curve, uint64_t positives, uint64_t negatives) {
    curve->doubled_misorders +=
        __extension__(unsigned __int128) positives * (2 * curve->negatives + negatives);
    curve->positives += positives;
    curve->negatives += negatives;
    if (positives > 0) {
        curve->precision_sum += (long double)positives * (long double)curve->positives /
                                (long double)(curve->positives + curve->negatives);
    }
}

static long double area_under(const gk_ranking_curve *curve) {
    long double doubled_pairs = 2 * (long double)curve->positives * (long double)curve->negatives;
    return doubled_pairs > 0
               ? (doubled_pairs - (long double)curve->doubled_misorders) / doubled_pairs
               : NAN;
}

static long double mean_precision(const gk_ranking_curve *curve) {
    return curve->positives > 0 ? curve->precision_sum / (long double)curve->positives : 0;
}

gk_ranking_metrics gk_ranking_curve_metrics(const gk_ranking_curve *curve) {
    return (gk_ranking_metrics){(double)area_under(curve), (double)mean_precision(curve)};
}

// A least-significant-digit radix sort. The number of passes is even, so the result is in `keys`.
static void sort_keys(uint64_t *keys, uint64_t *spare, size_t count) {
    enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS, PASSES = 6 };
    for (int shift = 0; shift < PASSES * DIGIT_BITS; shift += DIGIT_BITS) {
        size_t starts[DIGITS + 1] = {0};
        for (size_t at = 0; at < count; at++) {
            starts[(keys[at] >> shift) % DIGITS + 1]++;
        }
        for (size_t digit = 1; digit < DIGITS; digit++) {
            starts[digit] += starts[digit - 1];
        }
        for (size_t at = 0; at < count; at++) {
            spare[starts[(keys[at] >> shift) % DIGITS]++] = keys[at];
        }
        uint64_t *sorted = spare;
        spare = keys;
        keys = sorted;
    }
}

typedef struct {
    const gk_class_probabilities *table;
    size_t *columns;
    size_t *ranked; // the classes that count
    gk_ranking_curve *curves;
    gk_roc_curve *traces; // may be NULL
} ranking_job;

static void extend_trace(gk_roc_curve *trace, const gk_ranking_curve *so_far, uint64_t positives,
                         uint64_t rows) {
    if (positives == 0 || positives == rows) {
        return;
    }
    float false_rate = (float)((double)so_far->negatives / (double)(rows - positives));
    float true_rate = (float)((double)so_far->positives / (double)positives);
    size_t last = trace->count - 1;
    double moved = ((double)false_rate - trace->false_rates[last]) +
                   ((double)true_rate - trace->true_rates[last]);
    if (moved >= 1.0 / GK_ROC_RESOLUTION || so_far->positives + so_far->negatives == rows) {
        trace->false_rates[trace->count] = false_rate;
        trace->true_rates[trace->count++] = true_rate;
    }
}

// Non-negative doubles sort as their bits do. Shifting out the sign bit leaves the lowest bit of
// each key free to say whether the row is positive.
static void trace_curve(void *context, size_t task, size_t worker) {
    (void)worker;
    const ranking_job *job = context;
    const gk_class_probabilities *table = job->table;
    size_t positive = job->ranked[task];
    uint64_t *keys = gk_alloc(table->rows, 2 * sizeof *keys);
    uint64_t positives = 0;
    for (size_t row = 0; row < table->rows; row++) {
        uint64_t bits = (uint64_t)gk_bits_of(probability_at(table, row, job->columns[positive]));
        keys[row] = bits << 1 | (table->class_of_row[row] == positive);
        positives += keys[row] & 1;
    }
    gk_roc_curve *trace = job->traces ? &job->traces[task] : NULL;
    if (trace) {
        *trace = (gk_roc_curve){positive, .count = 1};
    }
    sort_keys(keys, keys + table->rows, table->rows);
    gk_ranking_curve curve = {0};
    for (size_t end = table->rows; end > 0;) {
        uint64_t tied[2] = {0, 0};
        for (uint64_t level = keys[end - 1] >> 1; end > 0 && keys[end - 1] >> 1 == level; end--) {
            tied[keys[end - 1] & 1]++;
        }
        gk_ranking_curve_add(&curve, tied[1], tied[0]);
        if (trace) {
            extend_trace(trace, &curve, positives, table->rows);
        }
    }
    if (trace) {
        trace->area = (double)area_under(&curve);
    }
    job->curves[task] = curve;
    free(keys);
}

static size_t list_ranked_classes(const gk_class_probabilities *all, size_t *ranked) {
    if (all->class_count == 2) {
        ranked[0] = 1;
        return 1;
    }
    bool *is_true = gk_alloc_zeroed(all->class_count, sizeof *is_true);
    for (size_t row = 0; row < all->rows; row++) {
        is_true[all->class_of_row[row]] = true;
    }
    size_t count = 0;
    for (size_t at = 0; at < all->class_count; at++) {
        if (is_true[at]) {
            ranked[count++] = at;
        }
    }
    free(is_true);
    return count;
}

gk_ranking_metrics gk_trace_ranking(const gk_class_probabilities *all, gk_roc_curve **curves,
                                    size_t *curve_count) {
    if (curves) {
        *curves = NULL;
        *curve_count = 0;
    }
    if (all->rows == 0) {
        return (gk_ranking_metrics){NAN, NAN};
    }
    ranking_job job = {all, columns_of_classes(all), gk_alloc(all->class_count, sizeof(size_t)),
                       gk_alloc(all->class_count, sizeof(gk_ranking_curve)), NULL};
    size_t count = list_ranked_classes(all, job.ranked);
    job.traces = curves ? gk_alloc(count, sizeof *job.traces) : NULL;
    gk_parallel_for(count, trace_curve, &job);
    long double area = 0;
    long double precision = 0;
    for (size_t at = 0; at < count; at++) {
        area += area_under(&job.curves[at]);
        precision += mean_precision(&job.curves[at]);
    }
    if (curves) {
        *curves = job.traces;
        *curve_count = isnan(area) ? 0 : count;
    }
    free(job.columns);
    free(job.ranked);
    free(job.curves);
    return (gk_ranking_metrics){(double)(area / count), (double)(precision / count)};
}

gk_ranking_metrics gk_score_ranking(const gk_class_probabilities *all) {
    return gk_trace_ranking(all, NULL, NULL);
}
