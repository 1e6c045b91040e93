#include "algo/knn/self/groups.h"

#include "common/memory.h"
#include "common/random.h"
#include "rows/row_access.h"
#include "rows/spread.h"
#include "runtime/paging.h"
#include "runtime/parallel.h"
#include "runtime/region.h"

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
        gk_will_touch(bytes);
        uint64_t hash = 0;
        size_t at = 0;
        for (uint64_t word = 0; at + sizeof word <= job->row_bytes; at += sizeof word) {
            memcpy(&word, bytes + at, sizeof word);
            hash += gk_scramble(word + at * 0x9e3779b97f4a7c15U);
        }
        for (; at < job->row_bytes; at++) {
            hash = gk_scramble(hash + (unsigned char)bytes[at]);
        }
        job->hashes[row] = hash;
    }
}

static bool are_copies(const hash_job *job, size_t a, size_t b) {
    if (job->hashes[a] != job->hashes[b]) {
        return false;
    }
    gk_will_touch(gk_rows_stored(job->rows, a));
    return memcmp(gk_rows_stored(job->rows, a), gk_rows_stored(job->rows, b), job->row_bytes) == 0;
}

// Links identical rows through a hash table with linear probing, since searching for each of n
// copies of a row would find n * n pairs and link nothing new. Zero vectors are left alone under
// the cosine metric, where one is not near its own copy.
static void link_copies(gk_groups *groups, const gk_feature_space *space) {
    const gk_rows *rows = &space->rows;
    hash_job job = {rows, rows->width * gk_value_size(rows->type),
                    gk_alloc(rows->count, sizeof(uint64_t))};
    gk_parallel_ranges(rows->count, gk_rows_per_task(rows->width), hash_rows, &job);
    size_t slot_count = 2 * rows->count;
    uint32_t *slots = gk_alloc_zeroed(slot_count, sizeof *slots); // a row's number + 1, or 0
    for (size_t row = 0; row < rows->count; row++) {
        if (space->norms.is_zero && space->norms.is_zero[row]) {
            continue;
        }
        size_t slot = job.hashes[row] % slot_count;
        while (slots[slot] && !are_copies(&job, slots[slot] - 1, row)) {
            slot = slot + 1 < slot_count ? slot + 1 : 0;
        }
        if (slots[slot]) {
            groups->forest.parents[row] = (uint32_t)gk_first_row(rows) + slots[slot] - 1;
            groups->is_copy[row] = true;
        } else {
            slots[slot] = (uint32_t)row + 1;
        }
    }
    free(slots);
    free(job.hashes);
}

// Concatenates the ranks' arrays on rank 0, and frees this rank's. The result is in ordinary
// memory, because the forest is read in random order and would thrash if it were paged.
static void *join(void *own, size_t count, size_t size) {
    size_t total = 0;
    void *joined = gk_join_at_first_rank(own, count, size, &total);
    free(own);
    void *kept = joined ? gk_alloc(total, size) : NULL;
    gk_copy_big(kept, joined, kept ? total * size : 0);
    gk_free_big(joined);
    return kept;
}

size_t gk_groups_memory(size_t rows) {
    return rows * (sizeof(uint32_t) + sizeof(bool) + sizeof(uint64_t) + 2 * sizeof(uint32_t));
}

gk_groups gk_groups_open(const gk_feature_space *space, gk_metric metric) {
    size_t count = space->rows.count;
    gk_groups groups = {{gk_alloc(count, sizeof(uint32_t))}, gk_alloc_zeroed(count, sizeof(bool))};
    for (size_t row = 0; row < count; row++) {
        groups.forest.parents[row] = (uint32_t)(gk_first_row(&space->rows) + row);
    }
    if (metric != GK_DOT) { // under which copies need not be neighbours
        link_copies(&groups, space);
    }
    if (space->rows.spread) {
        gk_groups own = groups;
        groups.forest.parents = join(own.forest.parents, count, sizeof *own.forest.parents);
        groups.is_copy = join(own.is_copy, count, sizeof *own.is_copy);
    }
    return groups;
}

void gk_groups_link(gk_groups *groups, const gk_answers *answers) {
    for (size_t at = 0; at < answers->count; at++) {
        gk_neighbour_list list = answers->lists[at];
        uint32_t root = (uint32_t)(answers->first + at);
        for (size_t rank = 0; rank < list.count; rank++) {
            root = gk_forest_link(&groups->forest, root, (uint32_t)list.items[rank].row);
        }
    }
}
