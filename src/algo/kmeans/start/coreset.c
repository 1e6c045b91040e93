#include "algo/kmeans/start/coreset.h"

#include "common/memory.h"
#include "common/sizes.h"
#include "common/sorting.h"
#include "kernels/cpu/simd/ops.h"
#include "kernels/ref/minibatch_rules.h"
#include "rows/mirror.h"
#include "rows/row_access.h"
#include "rows/spread.h"
#include "runtime/parallel.h"

#include <stdlib.h>

enum { BULK_ROWS = 31 };

gk_bulk gk_bulk_of(const gk_rows *rows) {
    size_t chosen[BULK_ROWS];
    for (size_t at = 0; at < BULK_ROWS; at++) {
        chosen[at] = gk_random_at(0, at) % gk_total_rows(rows);
    }
    gk_row_subset sample = gk_row_subset_collect(rows, chosen, 0, BULK_ROWS);
    gk_bulk bulk = {gk_alloc(rows->width, sizeof(double)), 0};
    double deviations[BULK_ROWS] = {0};
    for (size_t column = 0; column < rows->width; column++) {
        double values[BULK_ROWS];
        double sorted[BULK_ROWS];
        for (size_t at = 0; at < BULK_ROWS; at++) {
            sorted[at] = values[at] = gk_rows_value(&sample.rows, at, column);
        }
        bulk.medians[column] = gk_median_of_few(sorted, BULK_ROWS);
        for (size_t at = 0; at < BULK_ROWS; at++) {
            deviations[at] = fmax(deviations[at], fabs(values[at] - bulk.medians[column]));
        }
    }
    size_t differing = 0;
    for (size_t at = 0; at < BULK_ROWS; at++) {
        deviations[differing] = deviations[at];
        differing += deviations[at] > 0;
    }
    bulk.deviation = gk_median_of_few(deviations, differing);
    gk_row_subset_free(&sample);
    return bulk;
}

size_t gk_coreset_size(size_t rows, size_t k) {
    enum { ROWS_PER_CLUSTER = 512, FEWEST = 1 << 15 };
    size_t size = gk_clamp(ROWS_PER_CLUSTER * k, FEWEST, GK_MOST_POINTS / 2);
    return rows > 2 * size ? size : rows;
}

// Positive numbers are counted in bins by the leading bits of their doubles, eight to an octave.
enum { BIN_SHIFT = 49, BINS = 1 << (63 - BIN_SHIFT) };

typedef struct {
    const double *values;
    size_t *counts;
} counting;

static void count_in_bins(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const counting *job = context;
    size_t *own = gk_alloc_zeroed(BINS, sizeof *own);
    for (size_t row = begin; row < end; row++) {
        own[gk_bits_of(fabs(job->values[row])) >> BIN_SHIFT] += job->values[row] > 0;
    }
    for (size_t bin = 0; bin < BINS; bin++) {
        if (own[bin] > 0) {
            __atomic_fetch_add(&job->counts[bin], own[bin], __ATOMIC_RELAXED);
        }
    }
    free(own);
}

// Drawing each row with probability min(1, value / threshold) gives about `wanted` rows. A mere
// share of the total would let one huge value crowd out all the others. Zero if there are no more
// positive values than that. NULL values are all 1.
static double threshold_for(const gk_rows *rows, const double *values, double wanted) {
    if (!values) {
        return (double)gk_total_rows(rows) / wanted;
    }
    counting job = {values, gk_alloc_zeroed(BINS, sizeof(size_t))};
    gk_parallel_ranges(rows->count, (size_t)16 * BINS, count_in_bins, &job);
    gk_reduce_across(rows->spread, job.counts, BINS, GK_ADD_INTEGERS);
    double certain = 0; // rows that are not below the threshold
    for (size_t bin = 0; bin < BINS; bin++) {
        certain += (double)job.counts[bin];
    }
    double threshold = 0;
    double expected = 0; // of the other rows
    for (size_t bin = 0; certain + expected > wanted; bin++) {
        double higher = gk_double_of((int64_t)(bin + 1) << BIN_SHIFT);
        certain -= (double)job.counts[bin];
        expected = expected * (threshold / higher) + (double)job.counts[bin];
        threshold = higher;
    }
    free(job.counts);
    return threshold;
}

typedef struct {
    const gk_kmeans_problem *problem;
    uint64_t key;
    const double *medians;
    bool has_distances;
    double weight_threshold;
    double cost_threshold;

    // For each row, in turn: its squared distance from the medians, that times its weight, and its
    // weight as a point or zero. It starts as zeros, and stays so until the last if all rows are
    // taken.
    double *values;
} drawing;

static double weight_of(const drawing *job, size_t row) {
    return job->problem->weights ? job->problem->weights[row] : 1;
}

static void find_costs(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const drawing *job = context;
    const gk_rows *rows = &job->problem->rows;
    const gk_cpu_ops *ops = gk_cpu_ops_for(gk_isa_best());
    size_t step = gk_rows_per_task(rows->width) / 32 + 1; // rows that stay in the nearest cache
    double *scratch = gk_alloc_aligned(step, rows->width * sizeof *scratch);
    for (size_t first = begin; !job->has_distances && first < end; first += step) {
        size_t count = gk_least(step, end - first);
        ops->distances(GK_SQUARED, gk_rows_view(rows, first, count, scratch), count, job->medians,
                       rows->width, job->values + first);
    }
    free(scratch);
    for (size_t row = begin; job->problem->weights && row < end; row++) {
        job->values[row] *= weight_of(job, row);
    }
}

static void find_thresholds(drawing *job, size_t size) {
    const gk_rows *rows = &job->problem->rows;
    gk_bulk bulk = gk_bulk_of(rows);
    job->medians = bulk.medians;
    job->has_distances = rows->mirror && rows->mirror->find_distances(rows->mirror->context, rows,
                                                                      bulk.medians, job->values);
    gk_parallel_ranges(rows->count, gk_rows_per_task(rows->width), find_costs, job);
    job->weight_threshold = threshold_for(rows, job->problem->weights, (double)size / 2);
    job->cost_threshold = threshold_for(rows, job->values, (double)size / 2);
    free(bulk.medians);
}

static double ratio_to(double threshold, double value) {
    return value > threshold ? 1 : value > 0 ? value / threshold : 0;
}

// Poisson sampling: each row is drawn or not by itself, whichever thread or rank has it.
static void draw_rows(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const drawing *job = context;
    gk_random stream = {job->key, gk_first_row(&job->problem->rows) + begin};
    for (size_t row = begin; row < end; row++) {
        double weight = weight_of(job, row);
        double probability = ratio_to(job->weight_threshold, weight) +
                             ratio_to(job->cost_threshold, job->values[row]);
        job->values[row] =
            gk_random_unit(&stream) < probability ? weight / fmin(probability, 1) : 0;
    }
}

typedef struct {
    size_t number;
    double weight;
} drawn_row;

// Those of all the ranks.
static drawn_row *list_drawn_rows(const drawing *job, size_t *count) {
    const gk_rows *rows = &job->problem->rows;
    gk_region region = {0};
    drawn_row *own = NULL;
    size_t capacity = 0;
    size_t drawn = 0;
    for (size_t row = 0; row < rows->count; row++) {
        if (job->values[row] > 0) {
            own = gk_region_grow(&region, own, &capacity, drawn + 1, sizeof *own);
            own[drawn++] = (drawn_row){gk_first_row(rows) + row, job->values[row]};
        }
    }
    drawn_row *all = gk_join_everywhere(own, drawn, sizeof *own, count);
    gk_region_free(&region, own);
    return all;
}

// Weights become whole numbers, of at least 1, whose total is within the limit.
static void take_rows(gk_coreset *coreset, const drawn_row *drawn) {
    double total = 0;
    for (size_t at = 0; at < coreset->count; at++) {
        total += drawn[at].weight;
    }
    size_t *numbers = gk_alloc_big(coreset->count, sizeof *numbers);
    int32_t *weights = gk_alloc_big(coreset->count, sizeof *weights);
    for (size_t at = 0; at < coreset->count; at++) {
        numbers[at] = drawn[at].number;
        weights[gk_point_of(coreset, at)] =
            1 + (int32_t)(drawn[at].weight / total * (0.5 * GK_MOST_POINT_WEIGHT));
    }
    coreset->rows = numbers;
    coreset->weights = weights;
}

gk_coreset gk_draw_coreset(const gk_kmeans_problem *problem, uint64_t key) {
    enum { BATCHES = 32 };
    const gk_rows *rows = &problem->rows;
    gk_coreset coreset = {.count = gk_total_rows(rows), .key = key};
    size_t size = gk_coreset_size(coreset.count, problem->k);
    drawn_row *drawn = NULL;
    if (size < coreset.count || problem->weights) {
        drawing job = {problem, gk_scramble(key),
                       .values = gk_alloc_big(rows->count, sizeof(double))};
        if (size < coreset.count) {
            find_thresholds(&job, size);
        }
        gk_parallel_ranges(rows->count, gk_rows_per_task(1), draw_rows, &job);
        drawn = list_drawn_rows(&job, &coreset.count);
        gk_free_big(job.values);
    }
    coreset.batches = gk_least(BATCHES, coreset.count);
    if (drawn) {
        take_rows(&coreset, drawn);
    }
    gk_free_big(drawn);
    return coreset;
}

void gk_coreset_free(gk_coreset *coreset) {
    gk_free_big((void *)coreset->rows);
    gk_free_big((void *)coreset->weights);
    *coreset = (gk_coreset){0};
}

static double widest_range(const gk_column_stats *columns, size_t width) {
    double widest = 0x1p-900; // keeps the scales finite
    for (size_t column = 0; column < width; column++) {
        widest = fmax(widest, columns[column].max - columns[column].min);
    }
    return widest;
}

gk_point_format gk_int8_format(const gk_column_stats *columns, size_t width, double *centre) {
    for (size_t column = 0; column < width; column++) {
        centre[column] = columns[column].min + (columns[column].max - columns[column].min) / 2;
    }
    int levels = (int)fmin(INT8_MAX, sqrt(GK_MOST_SQUARED_NORM / (double)width));
    return (gk_point_format){centre, 2 * levels / widest_range(columns, width), levels, width};
}

// The farthest value just fits, unless that would leave the squares of usual distances to
// underflow. It is then clamped, and is still so far that it gets a centroid.
gk_point_format gk_float32_format(const gk_column_stats *columns, size_t width,
                                  const gk_bulk *bulk) {
    const double least_deviation = 0x1p-32;
    double scale = GK_MOST_POINT_VALUE / widest_range(columns, width);
    if (bulk->deviation > 0x1p-900) {
        scale = fmax(scale, least_deviation / bulk->deviation);
    }
    return (gk_point_format){bulk->medians, ldexp(1, ilogb(scale)), 0, width};
}
