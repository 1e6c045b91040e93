// Quickselect and quicksort (Hoare, 1961), on Lomuto's partition written without branches, since
// no processor can predict these comparisons. Long lists are sorted by radix first.
#include "kernels/cpu/knn/top_k.h"

#include "common/memory.h"
#include "common/random.h"

#include <stdlib.h>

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
static void sort_by_partition(gk_neighbour *items, size_t count) {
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

enum { DIGIT_BITS = 10, DIGITS = 1 << DIGIT_BITS };

// Two digits that never fall as the distance rises.
typedef struct {
    double least;
    double scale;
} grading;

static uint32_t grade_of(grading grades, gk_neighbour item) {
    return (uint32_t)((item.distance - grades.least) * grades.scale);
}

static void sort_by_grade(gk_neighbour *items, size_t count, grading grades) {
    uint32_t starts[2][DIGITS + 1] = {{0}};
    for (size_t at = 0; at < count; at++) {
        uint32_t grade = grade_of(grades, items[at]);
        starts[0][grade % DIGITS + 1]++;
        starts[1][grade / DIGITS + 1]++;
    }
    for (size_t digit = 1; digit < DIGITS; digit++) {
        starts[0][digit] += starts[0][digit - 1];
        starts[1][digit] += starts[1][digit - 1];
    }
    gk_neighbour *other = gk_alloc(count, sizeof *other);
    for (size_t at = 0; at < count; at++) {
        other[starts[0][grade_of(grades, items[at]) % DIGITS]++] = items[at];
    }
    for (size_t at = 0; at < count; at++) {
        items[starts[1][grade_of(grades, other[at]) / DIGITS]++] = other[at];
    }
    free(other);
}

// The radix sort is for lists that repay its tables, and whose copy stays in the cache.
void gk_sort_neighbours(gk_neighbour *items, size_t count) {
    enum { FEWEST_GRADED = 256, MOST_GRADED = 1 << 17 };
    double least = INFINITY;
    double greatest = -INFINITY;
    for (size_t at = 0; count >= FEWEST_GRADED && count <= MOST_GRADED && at < count; at++) {
        least = items[at].distance < least ? items[at].distance : least;
        greatest = items[at].distance > greatest ? items[at].distance : greatest;
    }
    grading grades = {least, (DIGITS * DIGITS - 1) / (greatest - least)};
    if (!isnormal(grades.scale)) {
        sort_by_partition(items, count);
        return;
    }
    sort_by_grade(items, count, grades);
    for (size_t first = 0, end = 1; first < count; first = end++) {
        uint32_t grade = grade_of(grades, items[first]);
        while (end < count && grade_of(grades, items[end]) == grade) {
            end++;
        }
        if (end - first > 1) {
            sort_by_partition(items + first, end - first);
        }
    }
}
