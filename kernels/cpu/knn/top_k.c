// Quickselect and quicksort (Hoare, 1961), on Lomuto's partition written without branches, since
// no processor can predict these comparisons.
#include "kernels/cpu/knn/top_k.h"

#include "common/random.h"

enum { MOST_SORTED_BY_INSERTION = 12 };

// Items move whole, because a load that spans two recent stores has to wait for them.
static void swap(gk_neighbour *a, gk_neighbour *b) {
    typedef uint64_t whole
        __attribute__((vector_size(sizeof(gk_neighbour)), aligned(8), may_alias));
    whole held = *(whole *)a;
    *(whole *)a = *(whole *)b;
    *(whole *)b = held;
}

static void sort_by_insertion(gk_neighbour *items, size_t count) {
    for (size_t sorted = 1; sorted < count; sorted++) {
        gk_insert_neighbour(items, sorted, items[sorted]);
    }
}

// The median of one item from each third. They are at scattered places, so that no regular order
// of the input is a bad case.
static gk_neighbour *choose_pivot(gk_neighbour *items, size_t count) {
    size_t third = count / 3;
    size_t offset = (size_t)((gk_scramble(count) >> 32) * (third & UINT32_MAX) >> 32);
    gk_neighbour *a = items + offset;
    gk_neighbour *b = a + third;
    gk_neighbour *c = b + third;
    if (gk_is_nearer(*a, *b) == gk_is_nearer(*b, *c)) {
        return b;
    }
    return gk_is_nearer(*b, *a) == gk_is_nearer(*a, *c) ? a : c;
}

// Returns the pivot's place. The nearer items are before it.
static size_t partition(gk_neighbour *items, size_t count) {
    gk_neighbour *last = items + count - 1;
    swap(choose_pivot(items, count), last);
    const gk_neighbour pivot = *last;
    gk_neighbour *boundary = items;
    for (gk_neighbour *next = items; next < last; next++) {
        size_t is_nearer = next->distance < pivot.distance;
        if (__builtin_expect(next->distance == pivot.distance, 0)) {
            is_nearer = next->row < pivot.row;
        }
        swap(next, boundary);
        boundary += is_nearer;
    }
    swap(boundary, last);
    return (size_t)(boundary - items);
}

void gk_select_nearest(gk_neighbour *items, size_t count, size_t k) {
    while (count > MOST_SORTED_BY_INSERTION) {
        size_t through_pivot = partition(items, count) + 1;
        if (through_pivot == k) {
            return;
        }
        if (through_pivot > k) {
            count = through_pivot - 1;
        } else {
            items += through_pivot;
            count -= through_pivot;
            k -= through_pivot;
        }
    }
    sort_by_insertion(items, count);
}

// The longer side waits on a stack, which therefore never holds more than log2(count) of them.
void gk_sort_neighbours(gk_neighbour *items, size_t count) {
    typedef struct {
        gk_neighbour *items;
        size_t count;
    } run;
    run waiting[64];
    size_t depth = 0;
    waiting[depth++] = (run){items, count};
    while (depth > 0) {
        run next = waiting[--depth];
        while (next.count > MOST_SORTED_BY_INSERTION) {
            size_t pivot = partition(next.items, next.count);
            run before = {next.items, pivot};
            run after = {next.items + pivot + 1, next.count - pivot - 1};
            waiting[depth++] = before.count > after.count ? before : after;
            next = before.count > after.count ? after : before;
        }
        sort_by_insertion(next.items, next.count);
    }
}
