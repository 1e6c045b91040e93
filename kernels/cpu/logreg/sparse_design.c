// X v reads the rows as they are. X'r has two methods, and the problem's shape alone chooses:
//
// - Where columns are few beside the entries, the rows are cut into stripes. Each adds its rows to
//   a vector of its own, and the vectors are then summed in order.
// - Otherwise those vectors would outweigh the rows, so the first product makes a copy that is
//   sorted by column, in which each column's sum has one owner and one order. The copy is cut into
//   tiles of consecutive rows: a row's number then fits 16 bits, and a tile's part of r stays in
//   the cache.
//
// Zeros stay zeros. A column's centre is subtracted from its entries only if it has no zeros, which
// is also the only kind of column whose centre can be large enough to cancel its digits. Any other
// centre is folded into the intercept: (x - c) v = x v - c v.
#include "common/memory.h"
#include "kernels/cpu/logreg/design.h"
#include "rows/simd.h"
#include "rows/sparse/sparse_rows.h"
#include "runtime/parallel.h"
#include "runtime/region.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_TILE_ROWS = 1 << 16,
    LEAST_TILE_ENTRIES = 1 << 19,
    TASK_WORK = 1 << 15, // entries times lanes
    MOST_TASKS = 256,
    LENGTH_CLASSES = 8,
    MOST_STRIPES = 64,
    ENOUGH_STRIPES = 8,
};

typedef struct {
    size_t first_row;
    size_t end_row;
    size_t column_count;
    uint32_t *columns; // those that have entries here, task by task
    uint32_t *starts;  // of each one's entries, and then their number
    uint16_t *rows;    // counted from `first_row`
    double *values;
} tile;

typedef struct {
    gk_sparse_rows rows;
    const double *units;
    size_t lanes;
    double *subtracted; // the centres, split as above; either may be NULL for zeros
    double *folded;
    size_t stripes; // 0 if there are tiles instead
    double *stripe_sums;
    tile *tiles;
    size_t tile_count;
    uint32_t *first_counts; // of the first tile's columns, until it has been built
    size_t task_count;
    size_t cuts[MOST_TASKS + 1]; // the first column of each task of X'r
} design;

typedef struct {
    const design *matrix;
    gk_entry_map map;
    const double *from;
    double *to;
    const double *offsets; // what a row of zeros scores
} product;

static void split_centres(design *matrix, const double *centre) {
    const gk_sparse_rows *rows = &matrix->rows;
    size_t first = 0;
    while (first < rows->width && centre[first] == 0) {
        first++;
    }
    if (first == rows->width) {
        return;
    }
    size_t *counts = gk_alloc_big(rows->width, sizeof *counts);
    for (size_t at = rows->starts[0]; at < rows->starts[rows->count]; at++) {
        counts[rows->columns[at]]++;
    }
    for (size_t column = first; column < rows->width; column++) {
        double **kind = counts[column] == rows->count ? &matrix->subtracted : &matrix->folded;
        if (centre[column] != 0) {
            *kind = *kind ? *kind : gk_alloc_big(rows->width, sizeof(double));
            (*kind)[column] = centre[column];
        }
    }
    gk_free_big(counts);
}

// A tile lists its columns, so it is made large enough for that list to be small beside it.
static void plan_tiles(design *matrix) {
    const gk_sparse_rows *rows = &matrix->rows;
    size_t entries = gk_clamp(4 * rows->width, LEAST_TILE_ENTRIES, (size_t)1 << 30);
    size_t capacity = 0;
    for (size_t first = 0, end = 0; first < rows->count; first = end) {
        while (end < gk_least(rows->count, first + MOST_TILE_ROWS) &&
               rows->starts[end] - rows->starts[first] < entries) {
            end++;
        }
        matrix->tiles = gk_grow(matrix->tiles, &capacity, matrix->tile_count + 1, sizeof(tile));
        matrix->tiles[matrix->tile_count++] = (tile){.first_row = first, .end_row = end};
    }
}

// Returns how many of the tile's entries each column has, and sets its `column_count`.
static uint32_t *count_entries(const gk_sparse_rows *rows, tile *part) {
    uint32_t *counts = gk_alloc_big(rows->width, sizeof *counts);
    size_t occurring = 0;
    for (size_t at = rows->starts[part->first_row]; at < rows->starts[part->end_row]; at++) {
        occurring += counts[rows->columns[at]]++ == 0;
    }
    part->column_count = occurring;
    return counts;
}

// Most columns have very few entries, and a loop over those ends when the processor does not expect
// it. So within each task they are listed by their number of entries, which changes no sum.
static void list_columns(const design *matrix, const uint32_t *counts, const tile *part) {
    for (size_t task = 0, listed = 0; task < matrix->task_count; task++) {
        size_t next[LENGTH_CLASSES + 1] = {0};
        for (size_t column = matrix->cuts[task]; column < matrix->cuts[task + 1]; column++) {
            next[gk_least(counts[column], LENGTH_CLASSES)]++;
        }
        for (size_t length = 1; length <= LENGTH_CLASSES; length++) {
            listed += next[length];
            next[length] = listed - next[length];
        }
        for (size_t column = matrix->cuts[task]; column < matrix->cuts[task + 1]; column++) {
            size_t length = gk_least(counts[column], LENGTH_CLASSES);
            // A column without entries goes to the spare place after the last.
            part->columns[length > 0 ? next[length] : part->column_count] = (uint32_t)column;
            next[length]++;
        }
    }
}

// A counting sort of the tile's entries by column.
static void build_tile(void *context, size_t number, size_t worker) {
    (void)worker;
    const design *matrix = context;
    const gk_sparse_rows rows = matrix->rows;
    tile part = matrix->tiles[number];
    size_t entries = rows.starts[part.end_row] - rows.starts[part.first_row];
    uint32_t *places = number == 0 ? matrix->first_counts : count_entries(&rows, &part);
    part.values = gk_alloc_big(1, entries * (sizeof *part.values + sizeof *part.rows) +
                                      2 * (part.column_count + 1) * sizeof(uint32_t));
    part.columns = (uint32_t *)(part.values + entries);
    part.starts = part.columns + part.column_count + 1;
    part.rows = (uint16_t *)(part.starts + part.column_count + 1);
    list_columns(matrix, places, &part);
    for (size_t listed = 0; listed < part.column_count; listed++) {
        part.starts[listed + 1] = part.starts[listed] + places[part.columns[listed]];
        places[part.columns[listed]] = part.starts[listed];
    }
    for (size_t row = part.first_row; row < part.end_row; row++) {
        gk_will_touch(rows.values + rows.starts[row]);
        for (size_t at = rows.starts[row]; at < rows.starts[row + 1]; at++) {
            uint32_t column = rows.columns[at];
            uint32_t place = places[column]++;
            part.rows[place] = (uint16_t)(row - part.first_row);
            part.values[place] =
                rows.values[at] - (matrix->subtracted ? matrix->subtracted[column] : 0);
        }
    }
    gk_free_big(places);
    matrix->tiles[number] = part;
}

// A few columns hold most of the entries, so tasks get equal work in the first tile, and not equal
// numbers of columns. The cuts change no sum.
static void plan_tasks(design *matrix) {
    const size_t work_per_column = 3; // in entries
    size_t work = (gk_sparse_entries(&matrix->rows) + matrix->rows.width) * matrix->lanes;
    size_t wanted = gk_clamp(work / TASK_WORK, 1, gk_least(8 * gk_thread_count(), MOST_TASKS));
    tile *first = matrix->tiles;
    if (first) {
        const uint32_t *counts = matrix->first_counts = count_entries(&matrix->rows, first);
        size_t total = matrix->rows.starts[first->end_row] - matrix->rows.starts[0] +
                       work_per_column * first->column_count;
        for (size_t column = 0, done = 0; done < total; column++) {
            if (done * wanted >= (matrix->task_count + 1) * total) {
                matrix->cuts[++matrix->task_count] = column;
            }
            done += counts[column] + work_per_column * (counts[column] > 0);
        }
    }
    matrix->cuts[++matrix->task_count] = matrix->rows.width;
}

// Enough stripes to share out may take half as many values as there are entries, and more may take
// a thirty-second.
static size_t stripes_for(const design *matrix) {
    size_t entries = gk_sparse_entries(&matrix->rows);
    size_t length = (matrix->rows.width + 1) * matrix->lanes;
    size_t wanted = gk_clamp(entries * matrix->lanes / TASK_WORK, 1, MOST_STRIPES);
    size_t stripes = gk_least(wanted, gk_most(entries / 32 / length, ENOUGH_STRIPES));
    bool is_small = wanted < ENOUGH_STRIPES; // a copy would take longer to make than it saves
    return is_small                          ? gk_clamp(entries / 4 / length, 1, stripes)
           : stripes * length <= entries / 2 ? stripes
                                             : 0;
}

static void *open_design(const gk_logreg_problem *problem, const double *units) {
    design *matrix = gk_alloc(1, sizeof *matrix);
    *matrix =
        (design){*problem->sparse, units, .lanes = gk_lanes_for(gk_score_count(problem->classes))};
    split_centres(matrix, problem->centre);
    matrix->stripes = stripes_for(matrix);
    if (matrix->stripes > 1) {
        matrix->stripe_sums = gk_alloc_big(matrix->stripes - 1, (matrix->rows.width + 1) *
                                                                    matrix->lanes * sizeof(double));
    }
    return matrix;
}

static void close_design(void *state) {
    design *matrix = state;
    for (size_t number = 0; number < matrix->tile_count; number++) {
        gk_free_big(matrix->tiles[number].values);
    }
    free(matrix->tiles);
    gk_free_big(matrix->stripe_sums);
    gk_free_big(matrix->subtracted);
    gk_free_big(matrix->folded);
    free(matrix);
}

// Both products come down to this: to = start + the sum over `count` entries of each one's value
// times the lanes of `from` that its index names. It is a macro because the indices have two types.
#define GATHER(name, index_type)                                                                   \
    static inline __attribute__((always_inline)) void name(                                        \
        const index_type *indices, const double *values, size_t count, const double *from,         \
        size_t lanes, const double *start, double *to) {                                           \
        if (lanes == 1) {                                                                          \
            double even = *start;                                                                  \
            double odd = count % 2 ? values[0] * from[indices[0]] : 0;                             \
            for (size_t at = count % 2; at < count; at += 2) {                                     \
                even += values[at] * from[indices[at]];                                            \
                odd += values[at + 1] * from[indices[at + 1]];                                     \
            }                                                                                      \
            *to = even + odd;                                                                      \
            return;                                                                                \
        }                                                                                          \
        size_t lane = 0;                                                                           \
        GATHER_LANES(10)                                                                           \
        GATHER_LANES(4)                                                                            \
        GATHER_LANES(2)                                                                            \
        GATHER_LANES(1)                                                                            \
    }

// As many lanes at a time as `fours` registers hold.
#define GATHER_LANES(fours)                                                                        \
    for (; lane + (size_t)4 * (fours) <= lanes; lane += (size_t)4 * (fours)) {                     \
        gk_f64x4 sums[fours];                                                                      \
        _Pragma("GCC unroll 10") for (size_t four = 0; four < (fours); four++) {                   \
            sums[four] = ((const gk_f64x4 *)(start + lane))[four];                                 \
        }                                                                                          \
        for (size_t at = 0; at < count; at++) {                                                    \
            const gk_f64x4 *terms = (const gk_f64x4 *)(from + indices[at] * lanes + lane);         \
            _Pragma("GCC unroll 10") for (size_t four = 0; four < (fours); four++) {               \
                sums[four] += values[at] * terms[four];                                            \
            }                                                                                      \
        }                                                                                          \
        _Pragma("GCC unroll 10") for (size_t four = 0; four < (fours); four++) {                   \
            ((gk_f64x4 *)(to + lane))[four] = sums[four];                                          \
        }                                                                                          \
    }

GATHER(gather_columns, uint32_t)
GATHER(gather_rows, uint16_t)

GK_ALSO_FOR("avx2")
static void multiply_rows(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const product job = *(const product *)context;
    const gk_sparse_rows rows = job.matrix->rows;
    const double *subtracted = job.matrix->subtracted;
    size_t lanes = job.matrix->lanes;
    double *centred = NULL;
    size_t capacity = 0;
    for (size_t row = begin; row < end; row++) {
        const uint32_t *columns = rows.columns + rows.starts[row];
        const double *values = rows.values + rows.starts[row];
        size_t count = rows.starts[row + 1] - rows.starts[row];
        gk_will_touch(values);
        if (subtracted) {
            centred =
                count > capacity ? gk_grow(centred, &capacity, count, sizeof *centred) : centred;
            for (size_t at = 0; at < count; at++) {
                centred[at] = values[at] - subtracted[columns[at]];
            }
            values = centred;
        }
        gather_columns(columns, values, count, job.from, lanes, job.offsets, job.to + row * lanes);
    }
    free(centred);
}

static void multiply(void *state, const double *by_column, double *by_row) {
    const design *matrix = state;
    const gk_sparse_rows *rows = &matrix->rows;
    size_t lanes = matrix->lanes;
    double *offsets = gk_alloc(lanes, sizeof *offsets);
    memcpy(offsets, by_column + rows->width * lanes, lanes * sizeof *offsets);
    for (size_t column = 0; matrix->folded && column < rows->width; column++) {
        for (size_t lane = 0; lane < lanes; lane++) {
            offsets[lane] -= matrix->folded[column] * by_column[column * lanes + lane];
        }
    }
    product job = {matrix, GK_VALUES, by_column, NULL, offsets};
    job.to = by_row;
    size_t row_work = (gk_sparse_entries(rows) / (rows->count + 1) + 1) * lanes;
    gk_parallel_ranges(rows->count, TASK_WORK / row_work + 1, multiply_rows, &job);
    free(offsets);
}

// What the map makes of one of the column's zeros.
static inline double mapped_zero(const product *job, size_t column) {
    const design *matrix = job->matrix;
    return matrix->folded ? gk_map_entry(job->map, -matrix->folded[column], matrix->units[column])
                          : 0;
}

// Every row counts as a zero in the end, so an entry adds only its difference from one.
static inline double mapped_entry(const product *job, size_t column, double value) {
    const design *matrix = job->matrix;
    double centre = matrix->folded ? matrix->folded[column] : 0;
    return gk_map_entry(job->map, value - centre, matrix->units[column]) - mapped_zero(job, column);
}

static inline __attribute__((always_inline)) void sum_rows(const product *job) {
    size_t lanes = job->matrix->lanes;
    size_t length = job->matrix->rows.count * lanes;
    double *sums = job->to + job->matrix->rows.width * lanes;
    memset(sums, 0, lanes * sizeof *sums);
    if (lanes > 1) {
        for (const double *row = job->from; row < job->from + length; row += lanes) {
            for (size_t lane = 0; lane < lanes; lane += 4) {
                *(gk_f64x4 *)(sums + lane) += *(const gk_f64x4 *)(row + lane);
            }
        }
        return;
    }
    gk_f64x4 four = {0};
    for (size_t row = length % 4; row < length; row += 4) {
        four += *(const gk_f64x4 *)(job->from + row);
    }
    *sums = (four[0] + four[1]) + (four[2] + four[3]);
    for (size_t row = 0; row < length % 4; row++) {
        *sums += job->from[row];
    }
}

// Task 0 is the intercept's column.
GK_ALSO_FOR("avx2")
static void multiply_columns(void *context, size_t task, size_t worker) {
    (void)worker;
    const product job = *(const product *)context;
    const design *matrix = job.matrix;
    size_t lanes = matrix->lanes;
    if (task == 0) {
        sum_rows(&job);
        return;
    }
    size_t first = matrix->cuts[task - 1];
    size_t end = matrix->cuts[task];
    double *mapped = job.map == GK_VALUES ? NULL : gk_alloc(MOST_TILE_ROWS, sizeof *mapped);
    memset(job.to + first * lanes, 0, (end - first) * lanes * sizeof *job.to);
    for (size_t number = 0; number < matrix->tile_count; number++) {
        const tile part = matrix->tiles[number];
        const double *from = job.from + part.first_row * lanes;
        // The list is not sorted, but the tasks' parts of it are in order, which is all that this
        // needs.
        size_t at = gk_count_below(part.columns, part.column_count, first);
        size_t stop = gk_count_below(part.columns, part.column_count, end);
        gk_will_touch(part.values + part.starts[at]);
        for (; at < stop; at++) {
            const double *values = part.values + part.starts[at];
            size_t count = part.starts[at + 1] - part.starts[at];
            double *sums = job.to + part.columns[at] * lanes;
            for (size_t entry = 0; mapped && entry < count; entry++) {
                mapped[entry] = mapped_entry(&job, part.columns[at], values[entry]);
            }
            values = mapped ? mapped : values;
            gather_rows(part.rows + part.starts[at], values, count, from, lanes, sums, sums);
        }
    }
    free(mapped);
}

static inline __attribute__((always_inline)) void
add_lanes(double *restrict to, double factor, const double *restrict from, size_t lanes) {
    if (lanes == 1) {
        *to += factor * *from;
        return;
    }
    for (size_t lane = 0; lane < lanes; lane += 4) {
        *(gk_f64x4 *)(to + lane) += factor * *(const gk_f64x4 *)(from + lane);
    }
}

// The first stripe's vector is the result itself.
static double *sums_of_stripe(const product *job, size_t stripe) {
    const design *matrix = job->matrix;
    return stripe == 0
               ? job->to
               : matrix->stripe_sums + (stripe - 1) * (matrix->rows.width + 1) * matrix->lanes;
}

// `lanes`, `map` and `has_centres` are constants where that is worth a loop of its own.
static inline __attribute__((always_inline)) void
scatter_rows(const product *job, size_t stripe, size_t lanes, gk_entry_map map, bool has_centres) {
    const design *matrix = job->matrix;
    const gk_sparse_rows rows = matrix->rows;
    const double *units = matrix->units;
    double *restrict sums = sums_of_stripe(job, stripe);
    memset(sums, 0, (rows.width + 1) * lanes * sizeof *sums);
    size_t end = rows.count * (stripe + 1) / matrix->stripes;
    for (size_t row = rows.count * stripe / matrix->stripes; row < end; row++) {
        const double *restrict from = job->from + row * lanes;
        gk_will_touch(rows.values + rows.starts[row]);
        for (size_t at = rows.starts[row]; at < rows.starts[row + 1]; at++) {
            size_t column = rows.columns[at];
            double value = rows.values[at];
            if (has_centres) {
                value -= matrix->subtracted ? matrix->subtracted[column] : 0;
                value = map == GK_VALUES ? value : mapped_entry(job, column, value);
            } else {
                value = gk_map_entry(map, value, units[column]);
            }
            add_lanes(sums + column * lanes, value, from, lanes);
        }
        add_lanes(sums + rows.width * lanes, 1, from, lanes);
    }
}

GK_ALSO_FOR("avx2") static void scatter_stripe(void *context, size_t stripe, size_t worker) {
    (void)worker;
    const product job = *(const product *)context;
    size_t lanes = job.matrix->lanes;
    bool has_centres = job.matrix->subtracted || job.matrix->folded;
    if (lanes > 1) {
        scatter_rows(&job, stripe, lanes, job.map, has_centres);
    } else if (!has_centres && job.map == GK_VALUES) {
        scatter_rows(&job, stripe, 1, GK_VALUES, false);
    } else if (!has_centres && job.map == GK_SQUARES) {
        scatter_rows(&job, stripe, 1, GK_SQUARES, false);
    } else {
        scatter_rows(&job, stripe, 1, job.map, true);
    }
}

static void add_stripes(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const product *job = context;
    for (size_t stripe = 1; stripe < job->matrix->stripes; stripe++) {
        const double *sums = sums_of_stripe(job, stripe);
        for (size_t at = begin; at < end; at++) {
            job->to[at] += sums[at];
        }
    }
}

static void multiply_transposed(void *state, gk_entry_map map, const double *by_row,
                                double *by_column) {
    design *matrix = state;
    size_t lanes = matrix->lanes;
    product job = {matrix, map, by_row, by_column, NULL};
    if (matrix->stripes > 0) {
        gk_parallel_for(matrix->stripes, scatter_stripe, &job);
        gk_parallel_ranges((matrix->rows.width + 1) * lanes, TASK_WORK / matrix->stripes,
                           add_stripes, &job);
    } else {
        if (matrix->task_count == 0) {
            plan_tiles(matrix);
            plan_tasks(matrix);
            gk_parallel_for(matrix->tile_count, build_tile, matrix);
        }
        gk_parallel_for(matrix->task_count + 1, multiply_columns, &job);
    }
    const double *totals = by_column + matrix->rows.width * lanes;
    for (size_t column = 0; matrix->folded && column < matrix->rows.width; column++) {
        double zero = mapped_zero(&job, column);
        for (size_t lane = 0; lane < lanes; lane++) {
            by_column[column * lanes + lane] += zero * totals[lane];
        }
    }
}

const gk_design_kernel gk_sparse_design_kernel = {open_design, close_design, multiply,
                                                  multiply_transposed, .epoch = gk_sparse_epoch};
