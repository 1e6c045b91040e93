#include "algo/row_set.h"

#include "common/exact_sum.h"
#include "common/memory.h"
#include "common/random.h"
#include "common/row_access.h"

#include <stdlib.h>

gk_row_set gk_row_set_open(const gk_rows *rows, size_t capacity) {
    gk_row_set set = {.rows = rows, .slot_count = 2 * capacity + 1};
    set.values = gk_alloc(capacity, rows->width * sizeof(double));
    set.slots = gk_alloc_zeroed(set.slot_count, sizeof *set.slots);
    return set;
}

bool gk_row_set_add(gk_row_set *set, size_t row) {
    size_t width = set->rows->width;
    const void *stored = gk_rows_stored(set->rows, row);
    const void *previous = set->last_offered;
    set->last_offered = stored;
    if (previous && memcmp(stored, previous, width * gk_value_size(set->rows->type)) == 0) {
        return false;
    }

    double *values = set->values + set->count * width;
    gk_rows_load(set->rows, row, 1, values);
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

double *gk_row_set_finish(gk_row_set *set) {
    free(set->slots);
    set->slots = NULL;
    return set->values;
}
