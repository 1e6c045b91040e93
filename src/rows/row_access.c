#include "rows/row_access.h"

#include "common/memory.h"
#include "rows/simd.h"
#include "rows/spread.h"
#include "runtime/paging.h"
#include "runtime/parallel.h"
#include "runtime/region.h"

#include <stdlib.h>
#include <string.h>

GK_ALSO_FOR("avx") static void transform(const gk_rows *rows, size_t row, double *values) {
    size_t column = 0;
    for (; column + 4 <= rows->width; column += 4) {
        gk_f64x4 four = *(gk_f64x4 *)(values + column);
        if (rows->shift) {
            four -= *(const gk_f64x4 *)(rows->shift + column);
            four /= *(const gk_f64x4 *)(rows->scale + column);
        }
        if (rows->norms) {
            four /= rows->norms[row];
        }
        *(gk_f64x4 *)(values + column) = four;
    }
    for (; column < rows->width; column++) {
        values[column] = gk_rows_transform(rows, row, column, values[column]);
    }
}

static void load_adjacent(const gk_rows *rows, size_t first, size_t count, double *values) {
    gk_will_touch(gk_rows_stored(rows, first));
    gk_widen_values(rows->type, gk_rows_stored(rows, first), count * rows->width, values);
}

void gk_rows_load(const gk_rows *rows, size_t first, size_t count, double *values) {
    if (rows->parts) {
        for (size_t row = 0; row < count; row++) {
            load_adjacent(rows, first + row, 1, values + row * rows->width);
        }
    } else {
        load_adjacent(rows, first, count, values);
    }
    if (rows->shift || rows->norms) {
        for (size_t row = 0; row < count; row++) {
            transform(rows, first + row, values + row * rows->width);
        }
    }
}

void gk_rows_collect(const gk_rows *rows, size_t number, double *values) {
    size_t row = 0;
    if (gk_holds_row(rows, number, &row)) {
        gk_rows_load(rows, row, 1, values);
    } else {
        memset(values, 0, rows->width * sizeof *values);
    }
    gk_reduce_across(rows->spread, values, rows->width * sizeof *values, GK_MERGE_BYTES);
}

const double *gk_rows_view(const gk_rows *rows, size_t first, size_t count, double *scratch) {
    if (rows->type == GK_FLOAT64 && !rows->shift && !rows->norms && (!rows->parts || count == 1)) {
        gk_will_touch(gk_rows_stored(rows, first));
        return gk_rows_stored(rows, first);
    }
    gk_rows_load(rows, first, count, scratch);
    return scratch;
}

void gk_rows_copy_bytes(const gk_rows *rows, size_t offset, size_t length, void *into) {
    size_t row_bytes = rows->width * gk_value_size(rows->type);
    if (rows->parts && rows->parts->count == 1 && rows->parts->stride == row_bytes) {
        memcpy(into, (const char *)gk_rows_stored(rows, 0) + offset, length);
        return;
    }
    size_t skipped = offset % row_bytes;
    for (size_t row = offset / row_bytes, done = 0; done < length; row++, skipped = 0) {
        size_t piece = row_bytes - skipped < length - done ? row_bytes - skipped : length - done;
        memcpy((char *)into + done, (const char *)gk_rows_stored(rows, row) + skipped, piece);
        done += piece;
    }
}

size_t gk_rows_per_task(size_t width) {
    enum { VALUES_PER_TASK = 1 << 16 };
    return VALUES_PER_TASK / width + 1;
}

typedef struct {
    const gk_rows *rows;
    const size_t *chosen;
    size_t first;
    gk_row_subset subset;
} gathering;

static void gather_range(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    gathering *job = context;
    size_t bytes = job->rows->width * gk_value_size(job->rows->type);
    for (size_t at = begin; at < end; at++) {
        size_t row = 0;
        if (!gk_holds_row(job->rows, job->chosen ? job->chosen[at] : job->first + at, &row)) {
            continue;
        }
        gk_will_touch(gk_rows_stored(job->rows, row));
        memcpy(job->subset.values + at * bytes, gk_rows_stored(job->rows, row), bytes);
        if (job->subset.norms) {
            gk_will_touch(job->rows->norms + row);
            job->subset.norms[at] = job->rows->norms[row];
        }
    }
}

gk_row_subset gk_row_subset_collect(const gk_rows *rows, const size_t *chosen, size_t first,
                                    size_t count) {
    gk_row_subset subset = {.rows = *rows};
    subset.values = gk_alloc_big(count * rows->width, gk_value_size(rows->type));
    subset.norms = rows->norms ? gk_alloc_big(count, sizeof(double)) : NULL;
    subset.rows.values = subset.values;
    subset.rows.parts = NULL;
    subset.rows.spread = NULL;
    subset.rows.mirror = NULL;
    subset.rows.norms = subset.norms;
    subset.rows.count = count;
    gathering job = {rows, chosen, first, subset};
    gk_parallel_ranges(count, gk_rows_per_task(rows->width), gather_range, &job);
    gk_reduce_across(rows->spread, subset.values, gk_rows_bytes(&subset.rows), GK_MERGE_BYTES);
    gk_reduce_across(rows->spread, subset.norms, subset.norms ? count * sizeof(double) : 0,
                     GK_MERGE_BYTES);
    return subset;
}

gk_row_subset gk_row_subset_gather(const gk_rows *rows, const size_t *chosen, size_t count) {
    gk_rows own = *rows;
    own.spread = NULL;
    return gk_row_subset_collect(&own, chosen, 0, count);
}

void gk_row_subset_free(gk_row_subset *subset) {
    gk_free_big(subset->values);
    gk_free_big(subset->norms);
    *subset = (gk_row_subset){0};
}
