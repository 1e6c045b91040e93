#include "algo/train/newton_cg/working_set.h"

#include "algo/train/newton_cg/pieces.h"
#include "common/memory.h"
#include "rows/exact_sum.h"
#include "rows/row_access.h"
#include "runtime/parallel.h"
#include "runtime/region.h"

#include <stdlib.h>
#include <string.h>

enum { LEAST_ENTERING = 100, BUCKET_SHIFT = 50, BUCKETS = 1 << (63 - BUCKET_SHIFT) };

// Violations are ranked by what a step in that one parameter would gain, to two bits.
static size_t bucket_of(const gk_newton_system *whole, size_t at) {
    return (size_t)gk_bits_of(fabs(whole->descent[at] * whole->scales[at])) >> BUCKET_SHIFT;
}

static size_t lowest_entering_bucket(const gk_newton_system *whole, size_t length) {
    size_t *counts = gk_alloc_zeroed(BUCKETS, sizeof *counts);
    size_t nonzeros = 0;
    for (size_t at = 0; at < length; at++) {
        if (whole->parameters[at] != 0) {
            nonzeros++;
        } else if (whole->descent[at] != 0) {
            counts[bucket_of(whole, at)]++;
        }
    }
    size_t bucket = BUCKETS;
    for (size_t entering = 0; bucket > 0 && entering < gk_most(2 * nonzeros, LEAST_ENTERING);) {
        entering += counts[--bucket];
    }
    free(counts);
    return bucket;
}

// Fixes the other parameters at zero. Lists the columns that keep any, and then the intercept.
static size_t choose_columns(const gk_newton_system *whole, size_t lanes, uint32_t *columns) {
    size_t width = whole->design.columns - 1;
    size_t lowest = lowest_entering_bucket(whole, width * lanes);
    size_t count = 0;
    for (size_t column = 0; column < width; column++) {
        bool is_needed = false;
        for (size_t at = column * lanes; at < (column + 1) * lanes; at++) {
            if (whole->parameters[at] != 0 ||
                (whole->descent[at] != 0 && bucket_of(whole, at) >= lowest)) {
                is_needed = true;
            } else {
                whole->scales[at] = 0;
            }
        }
        columns[count] = (uint32_t)column;
        count += is_needed;
    }
    columns[count] = (uint32_t)width;
    return count + 1;
}

// `to` may be `from`.
static double *pick(const gk_working_set *set, const double *from, size_t lanes, double *to) {
    for (size_t at = 0; at < set->system.design.columns; at++) {
        memmove(to + at * lanes, from + set->columns[at] * lanes, lanes * sizeof *to);
    }
    return to;
}

typedef struct {
    const gk_working_set *set;
    const gk_rows *rows;
} picking;

static void pick_from_rows(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const picking *job = context;
    size_t width = job->set->problem.rows.width;
    double *scratch = gk_alloc(job->rows->width, sizeof *scratch);
    for (size_t row = begin; row < end; row++) {
        const double *values = gk_rows_view(job->rows, row, 1, scratch);
        for (size_t at = 0; at < width; at++) {
            job->set->dense[row * width + at] = values[job->set->columns[at]];
        }
    }
    free(scratch);
}

// Each column's place in the set, or GK_NO_COLUMN. Release it with gk_free_big.
static uint32_t *places_of(const uint32_t *columns, size_t count) {
    size_t width = columns[count - 1];
    uint32_t *places = gk_alloc_big(width, sizeof *places);
    memset(places, 0xff, width * sizeof *places);
    for (size_t at = 0; at + 1 < count; at++) {
        places[columns[at]] = (uint32_t)at;
    }
    return places;
}

typedef struct {
    const uint32_t *entries;
    const uint32_t *places;
} counting;

static gk_totals count_in_set(const void *context, size_t begin, size_t end) {
    const counting *job = context;
    size_t count = 0;
    for (size_t at = begin; at < end; at++) {
        count += job->places[job->entries[at]] != GK_NO_COLUMN;
    }
    return (gk_totals){.sums = {(double)count, (double)(end - begin)}};
}

// A copy of most of the columns would save too little. So would one of most of the entries, unless
// the time goes on the vectors.
static bool is_worth_copying(const gk_loss *loss, const uint32_t *columns, size_t count) {
    const gk_logreg_problem *data = &loss->problem->data;
    if (2 * count > loss->design.columns || !data->sparse || loss->kernel->card) {
        return 2 * count <= loss->design.columns;
    }
    uint32_t *places = places_of(columns, count);
    counting job = {data->sparse->columns + data->sparse->starts[0], places};
    gk_totals entries =
        gk_total_over_pieces(gk_sparse_entries(data->sparse), 1, count_in_set, &job);
    gk_free_big(places);
    gk_reduce_across(data->rows.spread, entries.sums, 2, GK_ADD_NUMBERS);
    return entries.sums[0] <= fmax(entries.sums[1] / 2, 16 * (double)loss->design.columns);
}

static void copy_rows(gk_working_set *set, const gk_logreg_problem *whole) {
    size_t width = set->system.design.columns - 1;
    set->problem = *whole;
    set->problem.rows = (gk_rows){.type = GK_FLOAT64, .count = whole->rows.count, .width = width};
    if (!whole->sparse) {
        set->problem.rows.values = set->dense =
            gk_alloc_big(whole->rows.count, width * sizeof(double));
        gk_parallel_ranges(whole->rows.count, gk_rows_per_task(whole->rows.width), pick_from_rows,
                           &(picking){set, &whole->rows});
        return;
    }
    uint32_t *renumbered = places_of(set->columns, width + 1);
    set->sparse = gk_sparse_select(whole->sparse, renumbered, width);
    set->problem.sparse = &set->sparse;
    gk_free_big(renumbered);
}

void gk_working_set_open(gk_working_set *set, const gk_loss *loss, const gk_newton_system *whole,
                         gk_sparse_hessian *hessian) {
    const gk_train_problem *problem = loss->problem;
    size_t lanes = loss->lanes;
    *set = (gk_working_set){.system = *whole};
    if (!problem->has_l1) {
        return;
    }
    uint32_t *columns = gk_alloc(whole->design.columns, sizeof *columns);
    size_t count = choose_columns(whole, lanes, columns);
    if (count == 1 || whole->dense_hessian ||
        !(hessian || is_worth_copying(loss, columns, count))) {
        free(columns);
        return;
    }
    set->columns = columns;
    set->system.design.columns = count;
    set->values = gk_alloc_big(count, (4 + lanes) * sizeof(double));
    set->system.roots = pick(set, whole->roots, 1, set->values);
    set->system.l1_weights = pick(set, whole->l1_weights, 1, set->values + count);
    set->system.parameters = pick(set, whole->parameters, lanes, set->values + 4 * count);
    pick(set, whole->descent, lanes, whole->descent);
    pick(set, whole->scales, lanes, whole->scales);
    if (hessian) {
        gk_sparse_hessian_update(hessian, columns, count);
        set->system.sparse_hessian = hessian;
        set->system.design.state = NULL;
        return;
    }
    if (loss->kernel->card) {
        set->system.design.state = loss->kernel->card->select(loss->design.state, columns, count);
        return;
    }
    copy_rows(set, &problem->data);
    set->problem.centre = pick(set, problem->centre, 1, set->values + 2 * count);
    set->system.design.state =
        loss->kernel->open(&set->problem, pick(set, problem->units, 1, set->values + 3 * count));
}

void gk_working_set_close(gk_working_set *set, const gk_loss *loss) {
    if (set->columns && set->system.design.state) {
        loss->kernel->close(set->system.design.state);
    }
    free(set->columns);
    gk_sparse_free(&set->sparse);
    gk_free_big(set->dense);
    gk_free_big(set->values);
}
