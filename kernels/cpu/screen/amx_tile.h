// A tile of scores from the matrix unit, for screen_body.h: 32 targets by 32 rows, in four of its
// registers. Two more hold the targets' words and two the rows'. It needs `screen_format`.
#ifndef GK_KERNELS_CPU_SCREEN_AMX_TILE_H
#define GK_KERNELS_CPU_SCREEN_AMX_TILE_H

#include "kernels/cpu/screen/byte_scores.h"

enum {
    SIDE = 16, // of a register, in words
    ROW_LANES = 2 * SIDE,
    ROW_VECTORS = ROW_LANES / FLOATS,
    TILE_TARGETS = 2 * SIDE,
    DEPTH_STEP = SIDE,
    ROW_BYTE_OFFSET = 0,
    ROW_BYTES = ROW_LANES * sizeof(float), // in a panel and in a tile
};

typedef struct {
    _Alignas(64) float products[TILE_TARGETS][ROW_LANES];
    const float *biases;
    const float *row_units; // the rest is for int8
    const float *target_units;
    size_t pitch;
} tile;

// A macro, because the instructions' registers must be literal numbers.
#define MULTIPLY(sums, targets, rows)                                                              \
    do {                                                                                           \
        if (screen_format == GK_SCREEN_INT8) {                                                     \
            _tile_dpbssd(sums, targets, rows);                                                     \
        } else {                                                                                   \
            _tile_dpbf16ps(sums, targets, rows);                                                   \
        }                                                                                          \
    } while (0)

// The shapes belong to a thread, and releasing the registers makes it cheap to switch out.
TARGET static inline void open_tiles(void) {
    static const struct {
        _Alignas(64) uint8_t palette;
        uint8_t reserved[15];
        uint16_t row_bytes[16];
        uint8_t rows[16];
    } shapes = {.palette = 1,
                .row_bytes = {64, 64, 64, 64, 64, 64, 64, 64},
                .rows = {SIDE, SIDE, SIDE, SIDE, SIDE, SIDE, SIDE, SIDE}};
    _tile_loadconfig(&shapes);
}

TARGET static inline void close_tiles(void) {
    _tile_release();
}

// The unit works on this tile while the vector registers select from the one before.
TARGET static ALWAYS_INLINE void start_tile(const float *panel, const gk_screen_copy *targets,
                                            size_t first) {
    const float *upper = gk_screen_words(targets, first);
    const float *lower = gk_screen_words(targets, first + SIDE);
    size_t pitch_bytes = targets->pitch * sizeof(float);
    size_t depth = targets->value_words;
    _tile_zero(0);
    _tile_zero(1);
    _tile_zero(2);
    _tile_zero(3);
    for (size_t word = 0; word < depth; word += SIDE) {
        _tile_loadd(4, upper + word, pitch_bytes);
        _tile_loadd(6, panel + word * ROW_LANES, ROW_BYTES);
        MULTIPLY(0, 4, 6);
        _tile_loadd(7, panel + word * ROW_LANES + SIDE, ROW_BYTES);
        MULTIPLY(1, 4, 7);
        _tile_loadd(5, lower + word, pitch_bytes);
        MULTIPLY(2, 5, 6);
        MULTIPLY(3, 5, 7);
    }
}

TARGET static ALWAYS_INLINE void finish_tile(const float *panel, const gk_screen_copy *targets,
                                             size_t first, tile *result) {
    _tile_stored(0, &result->products[0][0], ROW_BYTES);
    _tile_stored(1, &result->products[0][SIDE], ROW_BYTES);
    _tile_stored(2, &result->products[SIDE][0], ROW_BYTES);
    _tile_stored(3, &result->products[SIDE][SIDE], ROW_BYTES);
    __asm__ volatile("" : : "r"(result) : "memory"); // not every compiler knows what those wrote
    result->biases = targets->biases + first;
    result->row_units = panel + targets->value_words * ROW_LANES;
    result->target_units = gk_screen_words(targets, first) + targets->value_words;
    result->pitch = targets->pitch;
}

TARGET static ALWAYS_INLINE floats score_at(const tile *done, size_t target, size_t vector) {
    floats sums = load_floats(&done->products[target][vector * FLOATS]);
    if (screen_format == GK_SCREEN_INT8) {
        return scores_of_sums(sums, load_floats(done->row_units + vector * FLOATS),
                              done->target_units[target * done->pitch], done->biases[target]);
    }
    return sums + splat(done->biases[target]);
}

#endif
