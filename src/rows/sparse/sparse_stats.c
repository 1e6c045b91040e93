#include "rows/sparse/sparse_stats.h"

#include "common/memory.h"
#include "common/random.h"
#include "common/sizes.h"
#include "common/sorting.h"
#include "rows/spread.h"
#include "runtime/parallel.h"
#include "runtime/region.h"

#include <math.h>
#include <stdlib.h>

enum { ENTRIES_AHEAD = 24, ENTRIES_PER_PART = 1 << 16, COLUMN_GRAIN = 1 << 12 };

typedef struct {
    double count;
    double mean;
    double squares;
} column_sums;

typedef struct {
    double highest;
    double negated_lowest; // so that one reduction to the greatest finds both
} column_ends;

typedef struct {
    const gk_sparse_rows *rows;
    size_t parts;
    size_t *bounds; // the first column of each part, and the end of the last
    double total;   // of the rows
    column_sums *sums;
    column_ends *ends;
    gk_column_stats *stats;
} describing;

static double unit_of(const gk_column_stats *column) {
    double magnitude = column->max > -column->min ? column->max : -column->min;
    return magnitude > 0x1p-1022 ? magnitude : 0x1p-1022;
}

// Each part has its own columns and reads every row, so a column's sum is in row order however many
// parts there are. The first pass sums the values and their squares. The second, which few tables
// need, sums the squares of their differences from the mean, in each column's unit.
static inline __attribute__((always_inline)) void sum_part(const describing *job, size_t part,
                                                           bool is_first) {
    const gk_sparse_rows rows = *job->rows;
    column_sums *all_sums = job->sums;
    column_ends *all_ends = job->ends;
    double row_share = 1 / job->total;
    size_t first = job->bounds[part];
    size_t end = job->bounds[part + 1];
    size_t fetch_end = job->parts == 1 ? rows.starts[rows.count] : 0;
    for (size_t column = first; column < end; column++) {
        all_sums[column] = (column_sums){0};
        all_ends[column] = (column_ends){-INFINITY, -INFINITY};
    }
    for (size_t row = 0; first < end && row < rows.count; row++) {
        size_t at = rows.starts[row];
        size_t stop = rows.starts[row + 1];
        gk_will_touch(rows.values + at);
        at += first > 0 ? gk_count_below(rows.columns + at, stop - at, first) : 0;
        for (; at < stop && rows.columns[at] < end; at++) {
            if (at + ENTRIES_AHEAD < fetch_end) {
                __builtin_prefetch(&all_sums[rows.columns[at + ENTRIES_AHEAD]]);
                __builtin_prefetch(&all_ends[rows.columns[at + ENTRIES_AHEAD]]);
            }
            double value = rows.values[at];
            column_sums *sums = &all_sums[rows.columns[at]];
            column_ends *ends = &all_ends[rows.columns[at]];
            if (is_first) {
                sums->mean += value * row_share;
                ends->highest = value > ends->highest ? value : ends->highest;
                ends->negated_lowest =
                    -value > ends->negated_lowest ? -value : ends->negated_lowest;
            } else {
                const gk_column_stats *own = &job->stats[rows.columns[at]];
                value = (value - own->mean) / unit_of(own);
            }
            sums->count++;
            sums->squares += value * value;
        }
    }
}

static void sum_values(void *context, size_t part, size_t worker) {
    (void)worker;
    sum_part(context, part, true);
}

static void sum_differences(void *context, size_t part, size_t worker) {
    (void)worker;
    sum_part(context, part, false);
}

// The mean square less the squared mean is the variance. Where a sixteenth of the values are zeros,
// that difference cancels at most four bits.
static void describe_columns(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    describing *job = context;
    for (size_t column = begin; column < end; column++) {
        column_sums sums = job->sums[column];
        bool has_zeros = sums.count < job->total;
        double min = -job->ends[column].negated_lowest;
        double max = job->ends[column].highest;
        min = has_zeros && min > 0 ? 0 : min;
        max = has_zeros && max < 0 ? 0 : max;
        double mean = sums.mean < min ? min : sums.mean > max ? max : sums.mean;
        job->stats[column] = (gk_column_stats){min, max, mean, 0, 0};
        double unit = unit_of(&job->stats[column]);
        if (sums.count <= job->total * 15 / 16 && unit > 1e-100 && unit < 1e100) {
            job->stats[column].deviation = sqrt(sums.squares / job->total - mean * mean);
        } else if (min < max) {
            job->stats[column].deviation = NAN;
        }
    }
}

// A few columns usually hold most of the entries, so parts get equal shares of a sample of those.
// They meet at multiples of 8 columns, where cache lines do.
static void share_columns(describing *job, size_t first, size_t end) {
    enum { SAMPLE = 1024 };
    const gk_sparse_rows *rows = job->rows;
    size_t entries = gk_sparse_entries(rows);
    double sample[SAMPLE];
    size_t count = 0;
    for (size_t draw = 0; job->parts > 1 && draw < SAMPLE; draw++) {
        const uint32_t *column = rows->columns + rows->starts[0] + gk_scramble(draw) % entries;
        gk_will_touch(column);
        sample[count] = *column;
        count += *column >= first && *column < end;
    }
    gk_sort_numbers(sample, count);
    for (size_t part = 1; part < job->parts; part++) {
        size_t column = count > 0 ? (size_t)sample[count * part / job->parts] : first;
        job->bounds[part] = gk_least(gk_ceil_div(column, 8) * 8, end);
    }
    job->bounds[0] = first;
    job->bounds[job->parts] = end;
}

// For the columns whose deviation is still NaN.
static void find_deviations(describing *job, const gk_spread *spread) {
    size_t first = 0;
    size_t end = job->rows->width;
    while (first < end && !isnan(job->stats[first].deviation)) {
        first++;
    }
    while (first < end && !isnan(job->stats[end - 1].deviation)) {
        end--;
    }
    if (first == end) {
        return;
    }
    share_columns(job, first, end);
    gk_parallel_for(job->parts, sum_differences, job);
    gk_reduce_across(spread, job->sums + first, 3 * (end - first), GK_ADD_NUMBERS);
    for (size_t column = first; column < end; column++) {
        gk_column_stats *own = &job->stats[column];
        double zeros = job->total - job->sums[column].count;
        double share = own->mean / unit_of(own);
        own->deviation =
            unit_of(own) * sqrt((job->sums[column].squares + zeros * share * share) / job->total);
    }
}

gk_column_stats *gk_sparse_column_stats(const gk_sparse_rows *rows, const gk_spread *spread) {
    size_t width = rows->width;
    size_t parts = gk_clamp(gk_sparse_entries(rows) / ENTRIES_PER_PART, 1, gk_thread_count());
    describing job = {rows,
                      parts,
                      gk_alloc(parts + 1, sizeof(size_t)),
                      (double)gk_count_across(spread, rows->count),
                      gk_alloc_big(width, sizeof(column_sums)),
                      gk_alloc_big(width, sizeof(column_ends)),
                      gk_alloc(width, sizeof(gk_column_stats))};
    share_columns(&job, 0, width);
    gk_parallel_for(parts, sum_values, &job);
    gk_reduce_across(spread, job.sums, 3 * width, GK_ADD_NUMBERS);
    gk_reduce_across(spread, job.ends, 2 * width, GK_MOST_NUMBER);
    gk_parallel_ranges(width, COLUMN_GRAIN, describe_columns, &job);
    find_deviations(&job, spread);
    free(job.bounds);
    gk_free_big(job.sums);
    gk_free_big(job.ends);
    return job.stats;
}
