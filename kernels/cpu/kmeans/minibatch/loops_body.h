// The one source of gk_minibatch_loops. An instruction set's file includes it after its simd_*.h
// and these:
//
//   LOOPS                the table's name
//   PANELS, TILE_POINTS  the tile of sums that fits in registers: vectors of centroids, by points
//   plus_byte_products   adds to each lane the four products of its bytes in two vectors, and
//                        perhaps an excess that depends only on the second
//   BYTE_OFFSET          128 if the first of those vectors must be unsigned, else 0
//
// A word is four int8 values or one float32 value. A group of centroids is packed one to a lane,
// word by word, after a word of biases.
#ifndef GK_KERNELS_CPU_KMEANS_MINIBATCH_LOOPS_BODY_H
#define GK_KERNELS_CPU_KMEANS_MINIBATCH_LOOPS_BODY_H

#include "common/sizes.h"
#include "kernels/ref/minibatch.h"

#include <string.h>

enum {
    GROUP = PANELS * FLOATS,
    BEST_VECTORS = (GK_CANDIDATES + FLOATS - 1) / FLOATS, // enough for a lane to each class
    BLOCK_POINTS = 48,                                    // which share each group from the cache
};
_Static_assert(GK_PACKED_CENTROIDS % GROUP == 0 && GROUP % GK_CANDIDATES == 0 &&
                   BLOCK_POINTS % TILE_POINTS == 0,
               "tiles must fit whole");

#define OFFSET_WORD ((int32_t)(BYTE_OFFSET * 0x01010101U))

typedef int32_t word __attribute__((may_alias));

static size_t words_of(const gk_point_format *format) {
    return format->levels ? gk_ceil_div(format->width, 4) : format->width;
}

static size_t packed_bytes(const gk_minibatch_clusters *all) {
    return gk_ceil_div(all->k, GROUP) * GROUP * (1 + words_of(&all->format)) * sizeof(word);
}

// The offset and the excess add the same to all of a point's scores. Lanes beyond the last centroid
// get a bias that keeps them from winning.
TARGET static void pack(const gk_minibatch_clusters *all, size_t begin, size_t end, void *packed) {
    size_t words = words_of(&all->format);
    size_t bytes = gk_point_bytes(&all->format);
    bool is_int8 = all->format.levels != 0;
    for (size_t place = begin; place < gk_ceil_div(end, GROUP) * GROUP; place++) {
        word *lane = (word *)packed + place / GROUP * GROUP * (1 + words) + place % GROUP;
        size_t cluster = place < all->k ? all->order[place] : 0;
        const word *values = (const word *)((const char *)all->centroids + cluster * bytes);
        if (place < all->k) {
            lane[0] = is_int8 ? gk_int8_score(all->clusters[cluster].squared_norm, 0) : 0;
        } else {
            lane[0] = is_int8 ? 1 << 30 : INT32_MAX;
        }
        for (size_t at = 0; at < words; at++) {
            lane[(1 + at) * GROUP] = is_int8 ? values[at] ^ OFFSET_WORD : values[at];
        }
    }
}

// For each lane, the lowest score so far, and the place of the centroid in lane 0 of its vector.
// The bits of float32 distances sort as they do.
typedef struct {
    indices scores[BEST_VECTORS];
    indices firsts[BEST_VECTORS];
} lowest_scores;

TARGET static ALWAYS_INLINE void score_tile(bool is_int8, const indices *group, size_t words,
                                            const word *const points[TILE_POINTS], int32_t first,
                                            lowest_scores *lowest) {
    indices sums[TILE_POINTS][PANELS];
    UNROLLED for (int point = 0; point < TILE_POINTS; point++) {
        UNROLLED for (int panel = 0; panel < PANELS; panel++) {
            sums[point][panel] = (indices){0};
        }
    }
    for (size_t at = 0; at < words; at++) {
        const indices *centroids = group + (1 + at) * PANELS;
        UNROLLED for (int point = 0; point < TILE_POINTS; point++) {
            indices value = (indices){0} + points[point][at];
            UNROLLED for (int panel = 0; panel < PANELS; panel++) {
                indices *sum = &sums[point][panel];
                floats difference = (floats)value - (floats)centroids[panel];
                *sum = is_int8 ? plus_byte_products(*sum, centroids[panel], value)
                               : (indices)((floats)*sum + difference * difference);
            }
        }
    }
    UNROLLED for (int point = 0; point < TILE_POINTS; point++) {
        UNROLLED for (int panel = 0; panel < PANELS; panel++) {
            indices *best = &lowest[point].scores[panel % BEST_VECTORS];
            indices *where = &lowest[point].firsts[panel % BEST_VECTORS];
            indices sum = sums[point][panel];
            indices scores = is_int8 ? group[panel] - sum : group[panel] | sum;
            indices below = scores < *best;
            *best = (below & scores) | (~below & *best);
            *where = (below & (first + panel * FLOATS)) | (~below & *where);
        }
    }
}

TARGET static inline void fold_classes(const lowest_scores *lowest,
                                       const gk_minibatch_clusters *all, uint32_t *candidates) {
    const word *scores = (const word *)lowest->scores;
    const word *firsts = (const word *)lowest->firsts;
    for (int first_lane = 0; first_lane < GK_CANDIDATES; first_lane++) {
        int64_t best = INT64_MAX;
        for (int lane = first_lane; lane < BEST_VECTORS * FLOATS; lane += GK_CANDIDATES) {
            int64_t key = scores[lane] * ((int64_t)1 << 32) + firsts[lane] + lane % FLOATS;
            best = key < best ? key : best;
        }
        candidates[first_lane] =
            (size_t)first_lane < all->k ? all->order[(uint32_t)best] : GK_NOBODY;
    }
}

TARGET static void sweep(const gk_minibatch_clusters *all, const void *packed, const void *points,
                         size_t count, uint32_t *candidates) {
    size_t words = words_of(&all->format);
    size_t bytes = gk_point_bytes(&all->format);
    for (size_t begin = 0; begin < count; begin += BLOCK_POINTS) {
        size_t length = gk_least(BLOCK_POINTS, count - begin);
        const word *block[BLOCK_POINTS];
        lowest_scores lowest[BLOCK_POINTS];
        for (size_t at = 0; at < BLOCK_POINTS; at++) {
            size_t point = begin + gk_least(at, length - 1);
            block[at] = (const word *)((const char *)points + point * bytes);
            for (int vector = 0; vector < BEST_VECTORS; vector++) {
                lowest[at].scores[vector] = (indices){0} + INT32_MAX;
                lowest[at].firsts[vector] = (indices){0};
            }
        }
        for (size_t first = 0; first < all->k; first += GROUP) {
            const indices *group = (const indices *)packed + first / FLOATS * (1 + words);
            for (size_t at = 0; at < length; at += TILE_POINTS) {
                if (all->format.levels) {
                    score_tile(true, group, words, block + at, (int32_t)first, lowest + at);
                } else {
                    score_tile(false, group, words, block + at, (int32_t)first, lowest + at);
                }
            }
        }
        for (size_t at = 0; at < length; at++) {
            fold_classes(&lowest[at], all, candidates + (begin + at) * GK_CANDIDATES);
        }
    }
}

TARGET static int32_t product(const int8_t *a, const int8_t *b, size_t pitch) {
    indices offsets = (indices){0} + OFFSET_WORD;
    indices sums = {0};
    indices excess = {0};
    for (size_t at = 0; at < pitch; at += sizeof(indices)) {
        indices values = *(const indices *)(b + at);
        sums = plus_byte_products(sums, *(const indices *)(a + at) ^ offsets, values);
        excess = plus_byte_products(excess, offsets, values);
    }
    sums -= excess;
    typedef int32_t four __attribute__((vector_size(16)));
    four parts[FLOATS / 4];
    memcpy(parts, &sums, sizeof parts);
    UNROLLED for (int part = 1; part < FLOATS / 4; part++) {
        parts[0] += parts[part];
    }
    return parts[0][0] + parts[0][1] + parts[0][2] + parts[0][3];
}

const gk_minibatch_loops LOOPS = {packed_bytes, pack, sweep, product};

#endif
