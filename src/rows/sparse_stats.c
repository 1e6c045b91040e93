#include "rows/sparse_stats.h"

#include "common/memory.h"
#include "common/sizes.h"
#include "rows/spread.h"
#include "runtime/parallel.h"
#include "runtime/region.h"

#include <math.h>

enum { ENTRIES_AHEAD = 24 };

typedef struct {
    double count;
    double mean;
    double squares; // of the differences from the mean, as shares of the largest magnitude
} column_sums;

typedef struct {
    double highest;
    double negated_lowest; // so that one reduction to the greatest finds both
} column_ends;

typedef struct {
    const gk_sparse_rows *rows;
    size_t parts;
    double row_share;
    column_sums *sums;
    column_ends *ends;
    const gk_column_stats *stats; // NULL in the first pass
} describing;

// Each part has its own columns and reads every row, so a column's sum is in row order however many
// parts there are.
static void describe_part(void *context, size_t part, size_t worker) {
    (void)worker;
    const describing job = *(const describing *)context;
    const gk_sparse_rows rows = *job.rows;
    size_t first = rows.width * part / job.parts;
    size_t end = rows.width * (part + 1) / job.parts;
    for (size_t row = 0; row < rows.count; row++) {
        size_t at = rows.starts[row];
        size_t stop = rows.starts[row + 1];
        gk_will_touch(rows.values + at);
        at += first > 0 ? gk_count_below(rows.columns + at, stop - at, first) : 0;
        for (; at < stop && rows.columns[at] < end; at++) {
            if (job.parts == 1 && at + ENTRIES_AHEAD < rows.starts[rows.count]) {
                __builtin_prefetch(&job.sums[rows.columns[at + ENTRIES_AHEAD]]);
                __builtin_prefetch(&job.ends[rows.columns[at + ENTRIES_AHEAD]]);
            }
            double value = rows.values[at];
            column_sums *sums = &job.sums[rows.columns[at]];
            column_ends *ends = &job.ends[rows.columns[at]];
            if (job.stats) {
                double share = (value - sums->mean) / ends->highest;
                sums->squares += share * share;
                continue;
            }
            sums->count++;
            sums->mean += value * job.row_share;
            ends->highest = value > ends->highest ? value : ends->highest;
            ends->negated_lowest = -value > ends->negated_lowest ? -value : ends->negated_lowest;
        }
    }
}

gk_column_stats *gk_sparse_column_stats(const gk_sparse_rows *rows, const gk_spread *spread) {
    enum { ENTRIES_PER_PART = 1 << 18 };
    size_t width = rows->width;
    double total = (double)gk_count_across(spread, rows->count);
    gk_column_stats *stats = gk_alloc_zeroed(width, sizeof *stats);
    describing job = {rows,
                      gk_clamp(gk_sparse_entries(rows) / ENTRIES_PER_PART, 1, gk_thread_count()),
                      1 / total,
                      gk_alloc_big(width, sizeof(column_sums)),
                      gk_alloc_big(width, sizeof(column_ends)),
                      NULL};
    for (size_t column = 0; column < width; column++) {
        job.ends[column] = (column_ends){-INFINITY, -INFINITY};
    }
    gk_parallel_for(job.parts, describe_part, &job);
    gk_reduce_across(spread, job.sums, 3 * width, GK_ADD_NUMBERS);
    gk_reduce_across(spread, job.ends, 2 * width, GK_MOST_NUMBER);

    double *zeros = gk_alloc_big(width, sizeof *zeros);
    for (size_t column = 0; column < width; column++) {
        gk_column_stats *own = &stats[column];
        zeros[column] = total - job.sums[column].count;
        own->min = fmin(-job.ends[column].negated_lowest, zeros[column] > 0 ? 0 : INFINITY);
        own->max = fmax(job.ends[column].highest, zeros[column] > 0 ? 0 : -INFINITY);
        own->mean = fmin(fmax(job.sums[column].mean, own->min), own->max);
        job.sums[column].mean = own->mean;
        job.ends[column].highest = fmax(gk_column_magnitude(own), 0x1p-1022);
    }
    job.stats = stats;
    gk_parallel_for(job.parts, describe_part, &job);
    gk_reduce_across(spread, job.sums, 3 * width, GK_ADD_NUMBERS);
    for (size_t column = 0; column < width; column++) {
        double magnitude = job.ends[column].highest;
        double share = stats[column].mean / magnitude;
        stats[column].deviation =
            magnitude * sqrt((job.sums[column].squares + zeros[column] * share * share) / total);
    }
    gk_free_big(zeros);
    gk_free_big(job.sums);
    gk_free_big(job.ends);
    return stats;
}
