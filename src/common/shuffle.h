// A random order of 0 to count - 1 that needs no memory: any thread can ask for any place in it.
#ifndef GK_COMMON_SHUFFLE_H
#define GK_COMMON_SHUFFLE_H

#include "common/random.h"

typedef struct {
    uint64_t key;
    uint64_t count;
    int half_bits;
} gk_shuffle;

GK_INLINE gk_shuffle gk_shuffle_of(uint64_t key, uint64_t count) {
    gk_shuffle shuffle = {key, count, 1};
    while ((count - 1) >> shuffle.half_bits >> shuffle.half_bits) {
        shuffle.half_bits++;
    }
    return shuffle;
}

// Cycle walking (Black and Rogaway, 2002): a Feistel network permutes the numbers below the next
// power of four, and applying it until the result is below `count` permutes those below `count`.
GK_INLINE uint64_t gk_shuffled(const gk_shuffle *shuffle, uint64_t place) {
    uint64_t mask = ((uint64_t)1 << shuffle->half_bits) - 1;
    do {
        uint64_t high = place >> shuffle->half_bits;
        uint64_t low = place & mask;
        for (uint64_t round = 0; round < 4; round++) {
            uint64_t mixed = high ^ (gk_scramble(shuffle->key + 4 * low + round) & mask);
            high = low;
            low = mixed;
        }
        place = high << shuffle->half_bits | low;
    } while (place >= shuffle->count);
    return place;
}

#endif
