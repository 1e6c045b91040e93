#include "rows/sparse/sparse_rows.h"

#include "common/memory.h"
#include "runtime/parallel.h"
#include "runtime/region.h"

#include <string.h>

enum { ROW_GRAIN = 1024 };

static void allocate_entries(gk_sparse_rows *rows, size_t entries) {
    rows->columns = gk_alloc_big(entries, sizeof *rows->columns);
    rows->values = gk_alloc_big(entries, sizeof *rows->values);
}

gk_sparse_rows gk_sparse_alloc(size_t count, size_t width, size_t entries) {
    gk_sparse_rows rows = {gk_alloc_big(count + 1, sizeof(size_t)), .count = count, .width = width};
    allocate_entries(&rows, entries);
    return rows;
}

void gk_sparse_free(gk_sparse_rows *rows) {
    gk_free_big(rows->starts);
    gk_free_big(rows->columns);
    gk_free_big(rows->values);
    *rows = (gk_sparse_rows){0};
}

typedef struct {
    const gk_sparse_rows *from;
    const size_t *chosen;       // NULL for every row
    const uint32_t *renumbered; // NULL for every column
    gk_sparse_rows to;
} copying;

static const size_t *start_of(const copying *job, size_t row) {
    const size_t *start = job->from->starts + (job->chosen ? job->chosen[row] : row);
    gk_will_touch(job->from->columns + *start);
    gk_will_touch(job->from->values + *start);
    return start;
}

static void count_entries(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const copying job = *(const copying *)context;
    for (size_t row = begin; row < end; row++) {
        const size_t *start = start_of(&job, row);
        size_t count = start[1] - start[0];
        for (size_t at = start[0]; job.renumbered && at < start[1]; at++) {
            count -= job.renumbered[job.from->columns[at]] == GK_NO_COLUMN;
        }
        job.to.starts[row + 1] = count;
    }
}

// An entry that is dropped is written too, and then overwritten, which saves a branch that could
// not be predicted.
static void copy_entries(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const copying job = *(const copying *)context;
    const gk_sparse_rows from = *job.from;
    for (size_t row = begin; row < end; row++) {
        size_t stop = job.to.starts[row + 1];
        for (size_t place = job.to.starts[row], at = *start_of(&job, row); place < stop; at++) {
            uint32_t column = job.renumbered ? job.renumbered[from.columns[at]] : from.columns[at];
            job.to.columns[place] = column;
            job.to.values[place] = from.values[at];
            place += column != GK_NO_COLUMN;
        }
    }
}

static gk_sparse_rows copy(copying job) {
    size_t *starts = job.to.starts = gk_alloc_big(job.to.count + 1, sizeof *starts);
    gk_parallel_ranges(job.to.count, ROW_GRAIN, count_entries, &job);
    for (size_t row = 0; row < job.to.count; row++) {
        starts[row + 1] += starts[row];
    }
    allocate_entries(&job.to, starts[job.to.count]);
    gk_parallel_ranges(job.to.count, ROW_GRAIN, copy_entries, &job);
    return job.to;
}

gk_sparse_rows gk_sparse_gather(const gk_sparse_rows *rows, const size_t *chosen, size_t count) {
    return copy((copying){rows, chosen, NULL, {.count = count, .width = rows->width}});
}

gk_sparse_rows gk_sparse_select(const gk_sparse_rows *rows, const uint32_t *renumbered,
                                size_t width) {
    return copy((copying){rows, NULL, renumbered, {.count = rows->count, .width = width}});
}

static void move_row(const gk_sparse_rows *to, size_t place, const gk_sparse_rows *from,
                     size_t row) {
    size_t start = from->starts[row];
    size_t count = from->starts[row + 1] - start;
    gk_will_touch(from->values + start);
    gk_will_touch(to->values + place);
    memmove(to->columns + place, from->columns + start, count * sizeof *to->columns);
    memmove(to->values + place, from->values + start, count * sizeof *to->values);
}

gk_sparse_rows gk_sparse_leave_out(const gk_sparse_rows *rows, const uint32_t *groups,
                                   size_t group) {
    gk_sparse_rows others = {gk_alloc_big(rows->count + 1, sizeof(size_t)), rows->columns,
                             rows->values, 0, rows->width};
    size_t place = others.starts[0] = rows->starts[0];
    for (size_t row = 0; row < rows->count; row++) {
        if (groups[row] != group) {
            move_row(&others, place, rows, row);
            place += rows->starts[row + 1] - rows->starts[row];
            others.starts[++others.count] = place;
        }
    }
    return others;
}

// From the last row back, so that none is overwritten before it has moved.
void gk_sparse_put_back(const gk_sparse_rows *rows, const uint32_t *groups, size_t group,
                        gk_sparse_rows *others, const gk_sparse_rows *left_out) {
    for (size_t row = rows->count, left = left_out->count; row-- > 0;) {
        if (groups[row] == group) {
            move_row(rows, rows->starts[row], left_out, --left);
        } else {
            move_row(rows, rows->starts[row], others, row - left);
        }
    }
    gk_free_big(others->starts);
    *others = (gk_sparse_rows){0};
}

void gk_sparse_load(const gk_sparse_rows *rows, size_t row, double *values) {
    memset(values, 0, rows->width * sizeof *values);
    for (size_t at = rows->starts[row]; at < rows->starts[row + 1]; at++) {
        values[rows->columns[at]] = rows->values[at];
    }
}
