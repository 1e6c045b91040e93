// Rows that are spread over the ranks, each of which holds a consecutive run, perhaps of none.
//
// Every rank must make each of these calls. With NULL for the spread they involve no other rank, so
// an algorithm that uses them is written once.
#ifndef GK_ROWS_SPREAD_H
#define GK_ROWS_SPREAD_H

#include "rows/rows.h"
#include "runtime/ranks.h"
#include "runtime/region.h"

GK_BEGIN_C

struct gk_spread {
    size_t first; // the number of this rank's first row
    size_t total;
    size_t *starts; // of every rank, and then the total
};

gk_spread *gk_spread_of(size_t own_rows);
void gk_spread_free(gk_spread *spread); // accepts NULL

static inline size_t gk_first_row(const gk_rows *rows) {
    return rows->spread ? rows->spread->first : 0;
}

static inline size_t gk_total_rows(const gk_rows *rows) {
    return rows->spread ? rows->spread->total : rows->count;
}

// Whether the row with this number in the whole table is here, and if so where.
static inline bool gk_holds_row(const gk_rows *rows, size_t number, size_t *own) {
    *own = number - gk_first_row(rows);
    return *own < rows->count;
}

void gk_reduce_across(const gk_spread *spread, void *values, size_t count, gk_reduction how);
size_t gk_count_across(const gk_spread *spread, size_t own);
bool gk_any_across(const gk_spread *spread, bool own);

// Adds up the upper triangles of the ranks' squares. What lies below the diagonal is lost.
void gk_add_triangles_across(const gk_spread *spread, double *square, size_t side);

// For work that must see the rows in order. Each rank takes the state as the rank before left it,
// and passes it on; then all have it as the last rank left it.
void gk_take_turn(const gk_spread *spread, void *state, size_t size);
void gk_pass_turn(const gk_spread *spread, void *state, size_t size);

// `own` has an item of `size` bytes for each of this rank's rows, or is NULL for zeros. Gives every
// rank the items of the rows with the `chosen` numbers.
void gk_collect(const gk_rows *rows, const void *own, size_t size, const size_t *chosen,
                size_t count, void *items);

// The ranks' arrays end to end: on rank 0 alone, where the others get NULL, or on all. Release the
// result with gk_free_big.
void *gk_join_at_first_rank(const void *own, size_t count, size_t size, size_t *total);
void *gk_join_everywhere(const void *own, size_t count, size_t size, size_t *total);

GK_END_C

#endif
