// Counts pairs of small integers in a hash table with linear probing, whose memory grows with the
// number of distinct pairs.
#ifndef GK_ALGO_METRICS_PAIR_COUNTS_H
#define GK_ALGO_METRICS_PAIR_COUNTS_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint32_t first; // below UINT32_MAX, which marks an empty slot
    uint32_t second;
    uint64_t count;
} gk_pair_count;

// Zero it to start.
typedef struct {
    gk_pair_count *slots;
    size_t slot_count;
    size_t pairs;
} gk_pair_counts;

void gk_pair_counts_add(gk_pair_counts *counts, uint32_t first, uint32_t second, uint64_t count);

// The `counts->pairs` pairs, by first and then by second. Release them with free().
gk_pair_count *gk_pair_counts_sorted(const gk_pair_counts *counts);

void gk_pair_counts_release(gk_pair_counts *counts);

#endif
