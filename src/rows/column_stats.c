#include "rows/column_stats.h"

#include "common/memory.h"
#include "rows/mirror.h"
#include "rows/prefetch.h"
#include "rows/row_access.h"
#include "rows/simd.h"
#include "rows/spread.h"
#include "runtime/parallel.h"

#include <float.h>
#include <limits.h>
#include <stdlib.h>

// A pass reads a span of rows at a time as one flat array, so that narrow rows fill vectors too.
// Position p of a span belongs to column p % width.
enum { SPAN_VALUES = 256, SPANS_AHEAD = 4 };

typedef struct pass pass;
struct pass {
    const gk_rows *rows;
    size_t span_rows;
    size_t positions; // of a span, rounded up to whole vectors
    size_t workers;
    void (*visit)(const pass *pass, const double *span, void *partial);

    const double *filler; // a span that changes no result, to complete a short one
    double *scratch;      // a span for each worker
    char *partials;       // `partial_spans` for each worker
    size_t partial_spans;

    // A sum's terms are value * factor, or (value * factor - centre)^2.
    const double *factors;
    const double *centres;
    gk_sum_layout layout;
    const double *rounders; // one for each limb
};

static size_t span_values(const pass *pass) {
    return pass->span_rows * pass->rows->width;
}

// A processor reads ahead, even into the next page, so workers whose spans lay close together would
// keep taking each other's cache lines.
static size_t worker_pitch(const pass *pass, size_t spans) {
    enum { GAP_VALUES = 1024 };
    return spans * pass->positions + (pass->workers > 1 ? GAP_VALUES : 0);
}

static void *partial_of(const pass *pass, size_t worker) {
    return pass->partials + worker * worker_pitch(pass, pass->partial_spans) * sizeof(double);
}

static void open_partials(pass *pass, size_t spans) {
    pass->partial_spans = spans;
    pass->partials = gk_alloc_zeroed(pass->workers * worker_pitch(pass, spans), sizeof(double));
}

static double *repeat_over_span(const pass *pass, const double *per_column) {
    double *span = gk_alloc_zeroed(pass->positions, sizeof *span);
    for (size_t position = 0; position < span_values(pass); position++) {
        span[position] = per_column[position % pass->rows->width];
    }
    return span;
}

static void visit_spans(void *context, size_t begin, size_t end, size_t worker) {
    const pass *pass = context;
    const gk_rows *rows = pass->rows;
    double *scratch = pass->scratch + worker * worker_pitch(pass, 1);
    for (size_t span = begin; span < end; span++) {
        size_t first = span * pass->span_rows;
        size_t left = rows->count - first;
        const double *values = scratch;
        if (left > SPANS_AHEAD * pass->span_rows) {
            gk_prefetch(gk_rows_stored(rows, first + SPANS_AHEAD * pass->span_rows),
                        span_values(pass) * gk_value_size(rows->type));
        }
        if (rows->parts && left >= pass->span_rows) {
            // Never in place, where a file may end with the row.
            gk_rows_load(rows, first, pass->span_rows, scratch);
        } else if (left * rows->width >= pass->positions) {
            // In place, the last vector runs on into the next row. Those positions are ignored.
            values = gk_rows_view(rows, first, pass->span_rows, scratch);
        } else {
            memcpy(scratch, pass->filler, pass->positions * sizeof *scratch);
            gk_rows_load(rows, first, left < pass->span_rows ? left : pass->span_rows, scratch);
        }
        pass->visit(pass, values, partial_of(pass, worker));
    }
}

static void run_pass(pass *pass, const double *neutral_row) {
    size_t spans = (pass->rows->count + pass->span_rows - 1) / pass->span_rows;
    double *filler = repeat_over_span(pass, neutral_row);
    pass->filler = filler;
    pass->scratch = gk_alloc_zeroed(pass->workers * worker_pitch(pass, 1), sizeof(double));
    if (pass->workers == 1) {
        visit_spans(pass, 0, spans, 0);
    } else {
        gk_parallel_ranges(spans, gk_rows_per_task(pass->positions), visit_spans, pass);
    }
    free(pass->scratch);
    free(filler);
}

static pass plan_pass(const gk_rows *rows) {
    pass plan = {.rows = rows, .span_rows = (SPAN_VALUES + rows->width - 1) / rows->width};
    plan.positions = (span_values(&plan) + 3) / 4 * 4;
    // Every worker has results of a span's size, which would outweigh a few very wide rows.
    plan.workers = rows->count < 8 * gk_thread_count() ? 1 : gk_thread_count();
    return plan;
}

// The partial result is three spans: minima, maxima, and the least of the values' lowest bits.
GK_ALSO_FOR("avx2") static void visit_ranges(const pass *pass, const double *span, void *partial) {
    const int64_t fraction_mask = ((int64_t)1 << 52) - 1;
    size_t vectors = pass->positions / 4;
    gk_f64x4 *min = partial;
    gk_f64x4 *max = min + vectors;
    gk_f64x4 *unit = max + vectors;
    for (size_t at = 0; at < vectors; at++) {
        gk_f64x4 value = ((const gk_f64x4 *)span)[at];
        min[at] = GK_SELECT_F64X4(value < min[at], value, min[at]);
        max[at] = GK_SELECT_F64X4(value > max[at], value, max[at]);

        gk_i64x4 bits = (gk_i64x4)value & INT64_MAX;
        gk_i64x4 without_lowest = bits & (bits - 1) & ((bits & fraction_mask) != 0);
        gk_f64x4 lowest = (gk_f64x4)bits - (gk_f64x4)without_lowest;
        unit[at] = GK_SELECT_F64X4((lowest < unit[at]) & (bits != 0), lowest, unit[at]);
    }
}

static void find_extremes(const gk_rows *rows, gk_extremes *extremes) {
    pass pass = plan_pass(rows);
    size_t positions = pass.positions;
    open_partials(&pass, 3);
    for (size_t worker = 0; worker < pass.workers; worker++) {
        double *partial = partial_of(&pass, worker);
        for (size_t at = 0; at < positions; at++) {
            partial[at] = partial[2 * positions + at] = DBL_MAX;
            partial[positions + at] = -DBL_MAX;
        }
    }
    pass.visit = visit_ranges;
    if (rows->count > 0) {
        double *first_row = gk_alloc(rows->width, sizeof *first_row);
        gk_rows_load(rows, 0, 1, first_row);
        run_pass(&pass, first_row);
        free(first_row);
    }

    for (size_t column = 0; column < rows->width; column++) {
        double min = DBL_MAX;
        double max = -DBL_MAX;
        double unit = DBL_MAX;
        for (size_t worker = 0; worker < pass.workers; worker++) {
            const double *partial = partial_of(&pass, worker);
            for (size_t at = column; at < span_values(&pass); at += rows->width) {
                min = fmin(min, partial[at]);
                max = fmax(max, partial[positions + at]);
                unit = fmin(unit, partial[2 * positions + at]);
            }
        }
        extremes[column] = (gk_extremes){min, -max, unit};
    }
    free(pass.partials);
}

gk_column_stats *gk_column_ranges_of(const gk_rows *rows) {
    const gk_mirror *mirror = rows->mirror;
    gk_extremes *extremes = gk_alloc(rows->width, sizeof *extremes);
    if (!mirror || !mirror->find_extremes(mirror->context, rows, extremes)) {
        find_extremes(rows, extremes);
    }
    gk_reduce_across(rows->spread, extremes, 3 * rows->width, GK_LEAST_NUMBER);
    gk_column_stats *columns = gk_alloc(rows->width, sizeof *columns);
    for (size_t column = 0; column < rows->width; column++) {
        // Adding zero hides which of 0 and -0 a thread met first.
        columns[column] = (gk_column_stats){.min = extremes[column].least + 0.0,
                                            .max = -extremes[column].negated_most + 0.0,
                                            .lowest_bit = ilogb(extremes[column].least_unit)};
    }
    free(extremes);
    return columns;
}

// The partial result is a span for each limb. This is gk_sum_take_digit, four at a time.
GK_ALSO_FOR("avx2") static void visit_terms(const pass *pass, const double *span, void *partial) {
    size_t vectors = pass->positions / 4;
    int limbs = pass->layout.limbs;
    const gk_f64x4 *factors = (const gk_f64x4 *)pass->factors;
    const gk_f64x4 *centres = (const gk_f64x4 *)pass->centres;
    const double *rounders = pass->rounders;
    for (size_t at = 0; at < vectors; at++) {
        gk_f64x4 rest = ((const gk_f64x4 *)span)[at] * factors[at];
        if (centres) {
            rest -= centres[at];
            rest *= rest;
        }
        for (int limb = limbs - 1; limb >= 0; limb--) {
            double rounder = rounders[limb];
            gk_f64x4 rounded = rest + rounder;
            rest -= rounded - rounder;
            ((gk_u64x4 *)partial)[(size_t)limb * vectors + at] +=
                (gk_u64x4)rounded - (uint64_t)gk_bits_of(rounder);
        }
    }
}

static void add_terms(const gk_rows *rows, const gk_column_terms *terms, const double *neutral_row,
                      int64_t *units) {
    pass pass = plan_pass(rows);
    size_t limbs = (size_t)terms->layout.limbs;
    double *rounders = gk_alloc(limbs, sizeof *rounders);
    for (int limb = 0; limb < terms->layout.limbs; limb++) {
        rounders[limb] = gk_sum_rounder(terms->layout, limb);
    }
    open_partials(&pass, limbs);
    double *span_factors = repeat_over_span(&pass, terms->factors);
    double *span_centres = terms->centres ? repeat_over_span(&pass, terms->centres) : NULL;
    pass.visit = visit_terms;
    pass.factors = span_factors;
    pass.centres = span_centres;
    pass.rounders = rounders;
    pass.layout = terms->layout;
    run_pass(&pass, neutral_row);

    for (size_t span = 0; span < pass.workers * limbs; span++) {
        const int64_t *partial = partial_of(&pass, span / limbs);
        size_t limb = span % limbs;
        for (size_t at = 0; at < span_values(&pass); at++) {
            units[limb * rows->width + at % rows->width] += partial[limb * pass.positions + at];
        }
    }
    free(span_centres);
    free(span_factors);
    free(pass.partials);
    free(rounders);
}

// Each column's sum of terms. Bits below the layout's lowest are rounded off term by term.
static gk_wide *sum_terms(const gk_rows *rows, gk_bit_range range, const double *factors,
                          const double *centres, const double *neutral_row) {
    const gk_mirror *mirror = rows->mirror;
    gk_column_terms terms = {factors, centres,
                             gk_sum_layout_for(range.low, range.high, gk_total_rows(rows))};
    size_t count = (size_t)terms.layout.limbs * rows->width;
    int64_t *units = gk_alloc_zeroed(count, sizeof *units);
    if (!mirror || !mirror->sum_terms(mirror->context, rows, &terms, units)) {
        add_terms(rows, &terms, neutral_row, units);
    }
    gk_reduce_across(rows->spread, units, count, GK_ADD_INTEGERS);
    gk_wide *sums = gk_alloc(rows->width, sizeof *sums);
    for (size_t column = 0; column < rows->width; column++) {
        sums[column] = gk_sum_value(terms.layout, units + column, rows->width);
    }
    free(units);
    return sums;
}

static int clamp(int value, int low, int high) {
    return value < low ? low : value > high ? high : value;
}

static gk_bit_range column_bit_range(const gk_column_stats *column) {
    return (gk_bit_range){column->lowest_bit, ilogb(gk_column_magnitude(column)) + 1};
}

// Sets the means, and gives what each lacks of the true mean.
static double *find_means(const gk_rows *rows, gk_column_stats *columns) {
    enum { SHRINK = 64 }; // takes the largest double below GK_SUM_HIGHEST_EXPONENT
    double *factors = gk_alloc(rows->width, sizeof *factors);
    gk_column_stats *shrunk = gk_alloc(rows->width, sizeof *shrunk);
    for (size_t column = 0; column < rows->width; column++) {
        double magnitude = gk_column_magnitude(&columns[column]);
        int exponent = magnitude < gk_power_of_two(GK_SUM_HIGHEST_EXPONENT) ? 0 : -SHRINK;
        factors[column] = gk_power_of_two(exponent);
        shrunk[column] = (gk_column_stats){
            .max = magnitude * factors[column],
            .lowest_bit = clamp(columns[column].lowest_bit + exponent, GK_LOWEST_EXPONENT, INT_MAX),
        };
    }
    double *residuals = gk_alloc_zeroed(rows->width, sizeof *residuals);
    gk_wide *sums = sum_terms(rows, gk_bit_range_of(shrunk, rows->width), factors, NULL, residuals);
    double count = (double)gk_total_rows(rows);
    for (size_t column = 0; column < rows->width; column++) {
        double mean = gk_wide_divide(sums[column], (gk_wide){count, 0});
        double remainder = fma(-mean, count, sums[column].high) + sums[column].low;
        columns[column].mean = mean / factors[column];
        residuals[column] = remainder / count / factors[column];
    }
    free(sums);
    free(shrunk);
    free(factors);
    return residuals;
}

// Each column is scaled by a power of two that brings its range near 1. Its squared deviations then
// neither overflow nor, where they matter, underflow, and one short layout holds them all.
static void find_deviations(const gk_rows *rows, gk_column_stats *columns,
                            const double *residuals) {
    gk_bit_range squares = {-80, 2};
    double *factors = gk_alloc(rows->width, sizeof *factors);
    double *centres = gk_alloc(rows->width, sizeof *centres);
    double *means = gk_alloc(rows->width, sizeof *means);
    for (size_t column = 0; column < rows->width; column++) {
        double range = fmin(columns[column].max - columns[column].min, DBL_MAX);
        factors[column] = range > 0 ? gk_power_of_two(clamp(-ilogb(range) - 1, -1024, 1023)) : 1;
        if (range > 0 && range < DBL_MIN) { // no factor is large enough
            squares.low = -80 - 2 * DBL_MANT_DIG;
        }
        means[column] = columns[column].mean;
        centres[column] = means[column] * factors[column];
    }
    gk_wide *sums = sum_terms(rows, squares, factors, centres, means);
    for (size_t column = 0; column < rows->width; column++) {
        double residual = residuals[column] * factors[column];
        double variance = sums[column].high / (double)gk_total_rows(rows) - residual * residual;
        columns[column].deviation = sqrt(fmax(variance, 0)) / factors[column];
    }
    free(sums);
    free(means);
    free(centres);
    free(factors);
}

gk_column_stats *gk_column_stats_of(const gk_rows *rows) {
    gk_column_stats *columns = gk_column_ranges_of(rows);
    double *residuals = find_means(rows, columns);
    find_deviations(rows, columns, residuals);
    free(residuals);
    return columns;
}

double gk_column_magnitude(const gk_column_stats *column) {
    return fmax(fabs(column->min), fabs(column->max));
}

double gk_mean_variance(const gk_column_stats *columns, size_t width) {
    double sum = 0;
    for (size_t column = 0; column < width; column++) {
        sum += columns[column].deviation * columns[column].deviation;
    }
    return sum / (double)width;
}

gk_bit_range gk_bit_range_of(const gk_column_stats *columns, size_t width) {
    gk_bit_range all = {INT_MAX, INT_MIN};
    for (size_t column = 0; column < width; column++) {
        if (gk_column_magnitude(&columns[column]) > 0) {
            gk_bit_range range = column_bit_range(&columns[column]);
            all.low = range.low < all.low ? range.low : all.low;
            all.high = range.high > all.high ? range.high : all.high;
        }
    }
    return all.low == INT_MAX ? (gk_bit_range){0, 0} : all;
}

gk_bit_range gk_bit_range_product(gk_bit_range a, gk_bit_range b) {
    return (gk_bit_range){clamp(a.low + b.low, GK_LOWEST_EXPONENT, INT_MAX),
                          clamp(a.high + b.high, GK_LOWEST_EXPONENT, INT_MAX)};
}
