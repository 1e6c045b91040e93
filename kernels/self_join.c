#include "kernels/self_join.h"

#include "runtime/parallel.h"
#include "runtime/region.h"

#include <sched.h>
#include <string.h>

typedef struct {
    gk_shared_lists lists;
    double limit;
} clearing;

static void clear_lists(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const clearing *job = context;
    for (size_t at = begin * job->lists.k; at < end * job->lists.k; at++) {
        job->lists.items[at] = GK_NO_NEIGHBOUR;
    }
    for (size_t row = begin; row < end; row++) {
        job->lists.thresholds[row] = job->limit;
    }
}

gk_shared_lists gk_shared_lists_open(size_t rows, size_t k, double limit) {
    enum { ITEMS_PER_TASK = 1 << 16 };
    clearing job = {{k, gk_alloc_big(rows, k * sizeof(gk_neighbour)),
                     gk_alloc_big(rows, sizeof(double)), gk_alloc_big(rows, sizeof(bool))},
                    limit};
    gk_parallel_ranges(rows, ITEMS_PER_TASK / k + 1, clear_lists, &job);
    return job.lists;
}

void gk_shared_lists_free(gk_shared_lists *lists) {
    gk_free_big(lists->items);
    gk_free_big(lists->thresholds);
    gk_free_big(lists->locks);
    *lists = (gk_shared_lists){0};
}

// Two threads seldom want one row, so the holder has most likely lost its processor.
static gk_neighbour *lock(const gk_shared_lists *lists, size_t row) {
    while (__atomic_test_and_set(&lists->locks[row], __ATOMIC_ACQUIRE)) {
        sched_yield();
    }
    return lists->items + row * lists->k;
}

static void unlock(const gk_shared_lists *lists, size_t row) {
    __atomic_clear(&lists->locks[row], __ATOMIC_RELEASE);
}

gk_neighbour gk_shared_last(const gk_shared_lists *lists, size_t row) {
    gk_neighbour last = lock(lists, row)[lists->k - 1];
    unlock(lists, row);
    return last;
}

void gk_shared_offer(const gk_shared_lists *lists, size_t row, gk_neighbour neighbour) {
    if (neighbour.distance > gk_shared_threshold(lists, row)) {
        return;
    }
    size_t k = lists->k;
    gk_neighbour *items = lock(lists, row);
    size_t place = k;
    while (place > 0 && gk_is_nearer(neighbour, items[place - 1])) {
        place--;
    }
    if (place < k && (place == 0 || items[place - 1].row != neighbour.row)) {
        memmove(items + place + 1, items + place, (k - 1 - place) * sizeof *items);
        items[place] = neighbour;
        if (items[k - 1].distance < gk_shared_threshold(lists, row)) {
            __atomic_store(&lists->thresholds[row], &items[k - 1].distance, __ATOMIC_RELAXED);
        }
    }
    unlock(lists, row);
}
