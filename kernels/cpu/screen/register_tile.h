// A tile of scores that is kept in vector registers, for screen_body.h. It needs `screen_format`,
// and plus_word_product(sum, rows, target) to multiply words of that format.
#ifndef GK_KERNELS_CPU_SCREEN_REGISTER_TILE_H
#define GK_KERNELS_CPU_SCREEN_REGISTER_TILE_H

#include "kernels/cpu/screen/byte_scores.h"

enum {
    ROW_VECTORS = TILE_VECTORS,
    ROW_LANES = ROW_VECTORS * FLOATS,
    TILE_TARGETS = TILE_SCALARS,
    DEPTH_STEP = 1,
    ROW_BYTE_OFFSET = 128, // VNNI multiplies unsigned bytes by signed ones
};

typedef struct {
    floats scores[TILE_TARGETS][ROW_VECTORS];
} tile;

static inline void open_tiles(void) {}

static inline void close_tiles(void) {}

static inline void start_tile(const float *panel, const gk_screen_copy *targets, size_t first) {
    (void)panel;
    (void)targets;
    (void)first;
}

TARGET static ALWAYS_INLINE void finish_tile(const float *panel, const gk_screen_copy *targets,
                                             size_t first, tile *result) {
    size_t pitch = targets->pitch;
    const float *words = gk_screen_words(targets, first);
    const float *end = words + targets->value_words;
    const float *biases = targets->biases + first;
    UNROLLED for (size_t target = 0; target < TILE_TARGETS; target++) {
        UNROLLED for (size_t vector = 0; vector < ROW_VECTORS; vector++) {
            result->scores[target][vector] =
                splat(screen_format == GK_SCREEN_INT8 ? end[target * pitch + GK_CANCELLING_WORD]
                                                      : biases[target]);
        }
    }
    for (; words < end; words++, panel += ROW_LANES) {
        floats rows[ROW_VECTORS];
        UNROLLED for (size_t vector = 0; vector < ROW_VECTORS; vector++) {
            rows[vector] = load_floats(panel + vector * FLOATS);
        }
        UNROLLED for (size_t target = 0; target < TILE_TARGETS; target++) {
            floats word = splat(words[target * pitch]);
            UNROLLED for (size_t vector = 0; vector < ROW_VECTORS; vector++) {
                floats *score = &result->scores[target][vector];
                *score = plus_word_product(*score, rows[vector], word);
            }
        }
    }
    if (screen_format == GK_SCREEN_INT8) {
        UNROLLED for (size_t target = 0; target < TILE_TARGETS; target++) {
            UNROLLED for (size_t vector = 0; vector < ROW_VECTORS; vector++) {
                floats *score = &result->scores[target][vector];
                *score = scores_of_sums(*score, load_floats(panel + vector * FLOATS),
                                        end[target * pitch], biases[target]);
            }
        }
    }
}

TARGET static ALWAYS_INLINE floats score_at(const tile *done, size_t target, size_t vector) {
    return done->scores[target][vector];
}

#endif
