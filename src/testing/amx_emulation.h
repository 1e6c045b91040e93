// The tile instructions that amx_tile.h uses, in plain C after Intel's manual, so that tests can
// run it on any processor. What would fault on the real unit aborts.
#ifndef GK_TESTING_AMX_EMULATION_H
#define GK_TESTING_AMX_EMULATION_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { REGISTERS = 8, LINES = 16, LINE_WORDS = 16 };

static _Thread_local struct {
    bool configured;
    uint32_t words[REGISTERS][LINES][LINE_WORDS];
} matrix_unit;

static inline void fault_unless(bool condition) {
    if (!condition) {
        abort();
    }
}

// Only registers of the full size are emulated.
static inline void emulate_loadconfig(const void *shapes) {
    enum { LINE_BYTES_AT = 16, LINES_AT = 48 };
    uint8_t full_size[64] = {1};
    for (size_t at = 0; at < REGISTERS; at++) {
        full_size[LINE_BYTES_AT + 2 * at] = LINE_WORDS * sizeof(uint32_t);
        full_size[LINES_AT + at] = LINES;
    }
    fault_unless(memcmp(shapes, full_size, sizeof full_size) == 0);
    memset(matrix_unit.words, 0, sizeof matrix_unit.words);
    matrix_unit.configured = true;
}

static inline uint32_t *line_of(int tile, size_t line) {
    fault_unless(matrix_unit.configured && tile < REGISTERS);
    return matrix_unit.words[tile][line];
}

static inline void emulate_load(int tile, const void *from, size_t stride) {
    for (size_t line = 0; line < LINES; line++) {
        memcpy(line_of(tile, line), (const char *)from + line * stride,
               sizeof matrix_unit.words[0][0]);
    }
}

static inline void emulate_store(int tile, void *to, size_t stride) {
    for (size_t line = 0; line < LINES; line++) {
        memcpy((char *)to + line * stride, line_of(tile, line), sizeof matrix_unit.words[0][0]);
    }
}

static inline float flushed(float value) {
    return fabsf(value) < 0x1p-126F ? 0 : value;
}

static inline float float_of(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return flushed(value);
}

// The products of the words' low halves are summed apart from those of their high halves.
static inline void emulate_multiply(int sums, int left, int right) {
    fault_unless(sums != left && sums != right && left != right);
    for (size_t line = 0; line < LINES; line++) {
        float low[LINE_WORDS] = {0};
        float high[LINE_WORDS] = {0};
        for (size_t step = 0; step < LINE_WORDS; step++) {
            uint32_t a = line_of(left, line)[step];
            const uint32_t *b = line_of(right, step);
            for (size_t at = 0; at < LINE_WORDS; at++) {
                low[at] = flushed(low[at] + float_of(a << 16) * float_of(b[at] << 16));
                high[at] = flushed(high[at] + float_of(a & ~0xffffU) * float_of(b[at] & ~0xffffU));
            }
        }
        for (size_t at = 0; at < LINE_WORDS; at++) {
            uint32_t *word = line_of(sums, line) + at;
            float sum = flushed(float_of(*word) + flushed(low[at] + high[at]));
            memcpy(word, &sum, sizeof sum);
        }
    }
}

static inline void emulate_multiply_bytes(int sums, int left, int right) {
    fault_unless(sums != left && sums != right && left != right);
    for (size_t line = 0; line < LINES; line++) {
        for (size_t step = 0; step < LINE_WORDS; step++) {
            const int8_t *a = (const int8_t *)(line_of(left, line) + step);
            const int8_t *b = (const int8_t *)line_of(right, step);
            uint32_t *words = line_of(sums, line);
            for (size_t at = 0; at < sizeof matrix_unit.words[0][0]; at++) {
                words[at / 4] += (uint32_t)(a[at % 4] * b[at]);
            }
        }
    }
}

// NOLINTBEGIN(bugprone-reserved-identifier): the intrinsics' names
#define _tile_loadconfig emulate_loadconfig
#define _tile_release() (matrix_unit.configured = false)
#define _tile_zero(tile) emulate_load(tile, (const uint32_t[LINE_WORDS]){0}, 0)
#define _tile_loadd emulate_load
#define _tile_stored emulate_store
#define _tile_dpbf16ps emulate_multiply
#define _tile_dpbssd emulate_multiply_bytes
// NOLINTEND(bugprone-reserved-identifier)

#endif
