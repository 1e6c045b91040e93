#include "algo/kmeans/start/row_set.h"

#include "common/memory.h"
#include "common/random.h"
#include "rows/exact_sum.h"
#include "rows/row_access.h"
#include "runtime/paging.h"
#include "runtime/ranks.h"

#include <stdlib.h>

gk_row_set gk_row_set_open(const gk_rows *rows, size_t capacity) {
    gk_row_set set = {.rows = rows, .slot_count = 2 * capacity + 1};
    set.values = gk_alloc(capacity, rows->width * sizeof(double));
    set.slots = gk_alloc_zeroed(set.slot_count, sizeof *set.slots);
    return set;
}

static double *next_values(const gk_row_set *set) {
    return set->values + set->count * set->rows->width;
}

static bool add_next_values(gk_row_set *set) {
    size_t width = set->rows->width;
    double *values = next_values(set);
    uint64_t hash = 0;
    for (size_t column = 0; column < width; column++) {
        values[column] += 0.0; // makes -0 the same as 0
        hash += gk_scramble((uint64_t)gk_bits_of(values[column]) + column);
    }
    size_t slot = hash % set->slot_count;
    for (; set->slots[slot]; slot = (slot + 1) % set->slot_count) {
        const double *member = set->values + (set->slots[slot] - 1) * width;
        if (memcmp(member, values, width * sizeof *values) == 0) {
            return false;
        }
    }
    set->slots[slot] = ++set->count;
    return true;
}

bool gk_row_set_add(gk_row_set *set, size_t row) {
    size_t bytes = set->rows->width * gk_value_size(set->rows->type);
    const void *stored = gk_rows_stored(set->rows, row);
    const void *previous = set->last_offered;
    set->last_offered = stored;
    gk_will_touch(stored);
    if (previous && memcmp(stored, previous, bytes) == 0) {
        return false;
    }
    gk_rows_load(set->rows, row, 1, next_values(set));
    return add_next_values(set);
}

bool gk_row_set_collect(gk_row_set *set, size_t number) {
    gk_rows_collect(set->rows, number, next_values(set));
    return add_next_values(set);
}

void gk_row_set_copy_from(gk_row_set *set, size_t rank) {
    size_t count = set->count;
    gk_ranks_broadcast(&count, sizeof count, rank);
    gk_ranks_broadcast(set->values, count * set->rows->width * sizeof(double), rank);
    for (size_t at = set->count; at < count; at++) {
        add_next_values(set);
    }
}

double *gk_row_set_finish(gk_row_set *set) {
    free(set->slots);
    set->slots = NULL;
    return set->values;
}
