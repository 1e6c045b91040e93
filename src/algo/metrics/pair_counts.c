#include "algo/metrics/pair_counts.h"

#include "common/memory.h"
#include "runtime/budget.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_SLOT_COUNT = 256 };

static bool is_empty(const gk_pair_count *slot) {
    return slot->first == UINT32_MAX;
}

static uint64_t key_of(uint32_t first, uint32_t second) {
    return (uint64_t)first << 32 | second;
}

// The slot that holds the pair, or the empty one where it belongs.
static gk_pair_count *slot_of(const gk_pair_counts *counts, uint32_t first, uint32_t second) {
    const uint64_t golden_ratio = 0x9E3779B97F4A7C15U;
    uint64_t hash = key_of(first, second) * golden_ratio;
    hash = (hash ^ (hash >> 32)) * golden_ratio;
    size_t mask = counts->slot_count - 1;
    for (size_t at = hash ^ (hash >> 32);; at++) {
        gk_pair_count *slot = &counts->slots[at & mask];
        if (is_empty(slot) || (slot->first == first && slot->second == second)) {
            return slot;
        }
    }
}

static void grow(gk_pair_counts *counts) {
    gk_pair_counts old = *counts;
    counts->slot_count = old.slot_count > 0 ? 2 * old.slot_count : FIRST_SLOT_COUNT;
    gk_require_memory_so_far(2 * counts->slot_count * sizeof *counts->slots); // with a sorted copy
    counts->slots = gk_alloc(counts->slot_count, sizeof *counts->slots);
    memset(counts->slots, 0xFF, counts->slot_count * sizeof *counts->slots);
    for (size_t i = 0; i < old.slot_count; i++) {
        if (!is_empty(&old.slots[i])) {
            *slot_of(counts, old.slots[i].first, old.slots[i].second) = old.slots[i];
        }
    }
    free(old.slots);
}

void gk_pair_counts_add(gk_pair_counts *counts, uint32_t first, uint32_t second, uint64_t count) {
    if (4 * counts->pairs >= 3 * counts->slot_count) {
        grow(counts);
    }
    gk_pair_count *slot = slot_of(counts, first, second);
    if (is_empty(slot)) {
        *slot = (gk_pair_count){first, second, 0};
        counts->pairs++;
    }
    slot->count += count;
}

static int by_key(const void *left, const void *right) {
    const gk_pair_count *a = left;
    const gk_pair_count *b = right;
    uint64_t a_key = key_of(a->first, a->second);
    uint64_t b_key = key_of(b->first, b->second);
    return (a_key > b_key) - (a_key < b_key);
}

gk_pair_count *gk_pair_counts_sorted(const gk_pair_counts *counts) {
    gk_pair_count *pairs = gk_alloc(counts->pairs, sizeof *pairs);
    size_t filled = 0;
    for (size_t i = 0; i < counts->slot_count; i++) {
        if (!is_empty(&counts->slots[i])) {
            pairs[filled++] = counts->slots[i];
        }
    }
    qsort(pairs, filled, sizeof *pairs, by_key);
    return pairs;
}

void gk_pair_counts_release(gk_pair_counts *counts) {
    free(counts->slots);
    *counts = (gk_pair_counts){0};
}
