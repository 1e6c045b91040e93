#include "algo/groups.h"

#include "common/memory.h"
#include "common/parallel.h"
#include "common/random.h"
#include "common/row_access.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const gk_rows *rows;
    size_t row_bytes;
    uint64_t *hashes;
} hash_job;

static void hash_rows(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const hash_job *job = context;
    for (size_t row = begin; row < end; row++) {
        const char *bytes = gk_rows_stored(job->rows, row);
        uint64_t hash = 0;
        for (size_t at = 0; at < job->row_bytes; at += sizeof(uint32_t)) {
            uint32_t word;
            memcpy(&word, bytes + at, sizeof word);
            hash += gk_scramble((uint64_t)at << 32 | word);
        }
        job->hashes[row] = hash;
    }
}

// Searching for each of n copies of a row would find n * n pairs, and link nothing new. A zero
// vector is not near its own copy under the cosine metric.
static void link_copies(gk_groups *groups, const gk_feature_space *space) {
    const gk_rows *rows = &space->rows;
    hash_job job = {rows, rows->width * gk_value_size(rows->type),
                    gk_alloc_big(rows->count, sizeof(uint64_t))};
    gk_parallel_ranges(rows->count, gk_rows_per_task(rows->width), hash_rows, &job);
    size_t slot_count = 2 * rows->count;
    uint32_t *slots = gk_alloc_big(slot_count, sizeof *slots); // rows, from 1
    for (size_t row = 0; row < rows->count; row++) {
        if (space->norms.is_zero && space->norms.is_zero[row]) {
            continue;
        }
        size_t slot = job.hashes[row] % slot_count;
        while (slots[slot] && (job.hashes[slots[slot] - 1] != job.hashes[row] ||
                               memcmp(gk_rows_stored(rows, slots[slot] - 1),
                                      gk_rows_stored(rows, row), job.row_bytes) != 0)) {
            slot = slot + 1 < slot_count ? slot + 1 : 0;
        }
        if (slots[slot]) {
            groups->parents[row] = slots[slot] - 1;
            groups->is_copy[row] = true;
        } else {
            slots[slot] = (uint32_t)row + 1;
        }
    }
    gk_free_big(slots);
    gk_free_big(job.hashes);
}

gk_groups gk_groups_open(const gk_feature_space *space, gk_metric metric) {
    size_t count = space->rows.count;
    gk_groups groups = {gk_alloc(count, sizeof(uint32_t)), gk_alloc_zeroed(count, sizeof(bool))};
    for (size_t row = 0; row < count; row++) {
        groups.parents[row] = (uint32_t)row;
    }
    if (metric != GK_DOT) { // under which copies need not be neighbours
        link_copies(&groups, space);
    }
    return groups;
}

uint32_t gk_group_of(gk_groups *groups, uint32_t row) {
    uint32_t *parents = groups->parents;
    while (parents[row] != row) {
        parents[row] = parents[parents[row]];
        row = parents[row];
    }
    return row;
}

void gk_groups_link(gk_groups *groups, const gk_answers *answers) {
    for (size_t at = 0; at < answers->count; at++) {
        gk_neighbour_list list = answers->lists[at];
        uint32_t own = gk_group_of(groups, (uint32_t)(answers->first + at));
        for (size_t rank = 0; rank < list.count; rank++) {
            uint32_t other = gk_group_of(groups, (uint32_t)list.items[rank].row);
            if (other < own) {
                groups->parents[own] = other;
                own = other;
            } else {
                groups->parents[other] = own;
            }
        }
    }
}
