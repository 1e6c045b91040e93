#include "rows/spread.h"

#include "common/memory.h"
#include "runtime/paging.h"
#include "runtime/region.h"

#include <stdlib.h>
#include <string.h>

gk_spread *gk_spread_of(size_t own_rows) {
    size_t ranks = gk_rank_count();
    size_t *starts = gk_alloc_zeroed(ranks + 1, sizeof *starts);
    for (size_t later = gk_rank() + 1; later <= ranks; later++) {
        starts[later] = own_rows;
    }
    gk_ranks_reduce(starts, ranks + 1, GK_ADD_INTEGERS);
    gk_spread *spread = gk_alloc(1, sizeof *spread);
    *spread = (gk_spread){starts[gk_rank()], starts[ranks], starts};
    return spread;
}

void gk_spread_free(gk_spread *spread) {
    if (spread) {
        free(spread->starts);
        free(spread);
    }
}

void gk_reduce_across(const gk_spread *spread, void *values, size_t count, gk_reduction how) {
    if (spread) {
        gk_ranks_reduce(values, count, how);
    }
}

void gk_add_triangles_across(const gk_spread *spread, double *square, size_t side) {
    if (!spread) {
        return;
    }
    size_t packed = 0;
    for (size_t row = 0; row < side; packed += side - row++) {
        memmove(square + packed, square + row * (side + 1), (side - row) * sizeof *square);
    }
    gk_ranks_reduce(square, packed, GK_ADD_NUMBERS);
    for (size_t row = side; row-- > 0;) {
        packed -= side - row;
        memmove(square + row * (side + 1), square + packed, (side - row) * sizeof *square);
        memset(square + row * side, 0, row * sizeof *square);
    }
}

size_t gk_count_across(const gk_spread *spread, size_t own) {
    _Static_assert(sizeof own == 8, "counts are added as 64-bit integers");
    gk_reduce_across(spread, &own, 1, GK_ADD_INTEGERS);
    return own;
}

bool gk_any_across(const gk_spread *spread, bool own) {
    return gk_count_across(spread, own) > 0;
}

void gk_take_turn(const gk_spread *spread, void *state, size_t size) {
    if (spread && gk_rank() > 0) {
        gk_rank_receive(gk_rank() - 1, state, size);
    }
}

void gk_pass_turn(const gk_spread *spread, void *state, size_t size) {
    if (spread && gk_rank() + 1 < gk_rank_count()) {
        gk_rank_send(gk_rank() + 1, state, size);
    }
    if (spread) {
        gk_ranks_broadcast(state, size, gk_rank_count() - 1);
    }
}

void gk_collect(const gk_rows *rows, const void *own, size_t size, const size_t *chosen,
                size_t count, void *items) {
    for (size_t at = 0; at < count; at++) {
        size_t row = 0;
        if (own && gk_holds_row(rows, chosen[at], &row)) {
            gk_will_touch((const char *)own + row * size);
            memcpy((char *)items + at * size, (const char *)own + row * size, size);
        } else {
            memset((char *)items + at * size, 0, size);
        }
    }
    gk_reduce_across(rows->spread, items, count * size, GK_MERGE_BYTES);
}

void *gk_join_at_first_rank(const void *own, size_t count, size_t size, size_t *total) {
    gk_spread *spread = gk_spread_of(count);
    *total = spread->total;
    char *joined = gk_rank() == 0 ? gk_alloc_big(spread->total, size) : NULL;
    if (joined) {
        gk_copy_big(joined, own, count * size);
    } else {
        gk_rank_send(0, own, count * size);
    }
    for (size_t rank = 1; joined && rank < gk_rank_count(); rank++) {
        gk_rank_receive(rank, joined + spread->starts[rank] * size,
                        (spread->starts[rank + 1] - spread->starts[rank]) * size);
    }
    gk_spread_free(spread);
    return joined;
}

void *gk_join_everywhere(const void *own, size_t count, size_t size, size_t *total) {
    void *joined = gk_join_at_first_rank(own, count, size, total);
    joined = joined ? joined : gk_alloc_big(*total, size);
    gk_ranks_broadcast(joined, *total * size, 0);
    return joined;
}
