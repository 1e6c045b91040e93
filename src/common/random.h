// Counter-based random numbers. Draw i of a stream is a function of the stream's key and i alone,
// so a choice does not depend on the thread that makes it or on the draws of other streams.
#ifndef GK_COMMON_RANDOM_H
#define GK_COMMON_RANDOM_H

#include "common/portable.h"

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t key;
    uint64_t counter;
} gk_random;

// A bijection in which every bit of the input reaches every bit of the output. The constants are
// those of SplitMix64.
GK_INLINE uint64_t gk_scramble(uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

GK_INLINE uint64_t gk_random_at(uint64_t key, uint64_t counter) {
    return gk_scramble(key ^ gk_scramble((counter + 1) * 0x9e3779b97f4a7c15U));
}

// The stream for the `index`th use of the seed for some `purpose`.
GK_INLINE gk_random gk_random_stream(uint64_t seed, uint64_t purpose, uint64_t index) {
    gk_random stream = {gk_random_at(gk_random_at(gk_scramble(seed), purpose), index), 0};
    return stream;
}

GK_INLINE uint64_t gk_random_bits(gk_random *stream) {
    return gk_random_at(stream->key, stream->counter++);
}

// Uniform on [0, 1).
GK_INLINE double gk_random_unit(gk_random *stream) {
    return (double)(gk_random_bits(stream) >> 11) * 0x1p-53;
}

// Uniform on 0 to limit - 1, with a bias of at most limit / 2^64.
GK_INLINE size_t gk_random_below(gk_random *stream, size_t limit) {
    return (size_t)(gk_random_bits(stream) % limit);
}

#endif
