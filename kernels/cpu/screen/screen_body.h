// The one source of gk_screen_ops, for which it defines the initialiser SCREEN_OPS. It follows a
// simd_*.h and a kind of tile, register_tile.h or amx_tile.h.
//
// A tile has the scores of a panel of rows against TILE_TARGETS targets. With rows across the
// lanes, selection needs no shuffles and narrow rows waste nothing.
#ifndef GK_KERNELS_CPU_SCREEN_SCREEN_BODY_H
#define GK_KERNELS_CPU_SCREEN_SCREEN_BODY_H

#include "kernels/cpu/screen/screen.h"

#include <math.h>
#include <string.h>

_Static_assert(ROW_LANES <= (int)GK_MOST_ROW_LANES, "gk_top_two holds a panel");
_Static_assert(DOUBLES <= (int)GK_SCREEN_OVERRUN, "encode stores whole vectors");

typedef float half_floats __attribute__((vector_size(DOUBLES * 4), aligned(4), may_alias));
typedef uint32_t half_float_bits __attribute__((vector_size(DOUBLES * 4)));
typedef uint16_t bfloats __attribute__((vector_size(DOUBLES * 2), aligned(2), may_alias));
typedef uint8_t bytes __attribute__((vector_size(DOUBLES), aligned(1), may_alias));

// Between these, no product of two values is subnormal, which is slow or lost, and no sum
// overflows.
static const double largest_value = 0x1p40;
static const double smallest_value = 0x1p-60;

TARGET static inline doubles magnitudes_of(doubles values) {
    return (doubles)((double_bits)values & INT64_MAX);
}

// A row's values from `column` on, in the frame.
TARGET static inline doubles framed_values(const gk_screen_encoding *with, const double *row,
                                           size_t column) {
    size_t left = with->width - column;
    doubles values = load_doubles(row + column, left) - load_doubles(with->centre + column, left);
    values = clamp_doubles(values * with->scale, largest_value);
    return (doubles)((double_bits)values & (double_bits)(magnitudes_of(values) >= smallest_value));
}

// The unit in which the row's largest value is 127. Rounding it to a float adds far less than 1/2.
TARGET static inline float unit_of(const gk_screen_encoding *with, const double *row) {
    doubles lanes = {0};
    for (size_t column = 0; column < with->width; column += DOUBLES) {
        doubles magnitudes = magnitudes_of(framed_values(with, row, column));
        double_bits is_larger = (double_bits)(magnitudes > lanes);
        lanes =
            (doubles)(((double_bits)magnitudes & is_larger) | ((double_bits)lanes & ~is_larger));
    }
    double largest = smallest_value;
    for (size_t lane = 0; lane < DOUBLES; lane++) {
        largest = lanes[lane] > largest ? lanes[lane] : largest;
    }
    return (float)(largest / INT8_MAX);
}

// Stores a vector's values from `column` on, and returns what rounding to bfloat16 took from them.
TARGET static inline doubles store_words(doubles values, float *words, size_t column) {
    if (screen_format == GK_SCREEN_FLOAT32) {
        *(half_floats *)(words + column) = __builtin_convertvector(values, half_floats);
        return (doubles){0};
    }
    const uint64_t last_place = (uint64_t)1 << (52 - 7);
    doubles rounded = (doubles)(((double_bits)values + last_place / 2) & ~(last_place - 1));
    half_float_bits bits = (half_float_bits) __builtin_convertvector(rounded, half_floats);
    *(bfloats *)(words + column / 2) = __builtin_convertvector(bits >> 16, bfloats);
    return values - rounded;
}

// Stores the nearest integers to a vector's values from `column` on, and returns them. Adding
// 1.5 * 2^52 rounds a number to an integer and leaves that in the low bits.
TARGET static inline doubles store_bytes(doubles values, gk_screen_role role, float *words,
                                         size_t column) {
    const double shift = 0x1.8p52;
    doubles shifted = values + shift;
    double_bits bits = (double_bits)shifted + (role == GK_SCREEN_ROWS ? ROW_BYTE_OFFSET : 0);
    *(bytes *)((char *)words + column) = __builtin_convertvector(bits, bytes);
    return shifted - shift;
}

TARGET static void encode(const gk_screen_encoding *encoding, const double *rows, size_t count,
                          float *words, float *slacks, float *biases) {
    const gk_screen_encoding with = *encoding;
    for (size_t row = 0; row < count; row++, rows += with.width, words += with.pitch) {
        double unit = screen_format == GK_SCREEN_INT8 ? unit_of(&with, rows) : 1;
        doubles squares = {0};
        doubles residuals = {0};
        doubles totals = {0};
        for (size_t column = 0; column < with.width; column += DOUBLES) {
            doubles values = framed_values(&with, rows, column);
            squares = plus_product(squares, values, values);
            doubles lost;
            if (screen_format == GK_SCREEN_INT8) {
                doubles integers = store_bytes(values * (1 / unit), with.role, words, column);
                totals += integers;
                lost = values - integers * unit;
            } else {
                lost = store_words(values, words, column);
            }
            residuals = plus_product(residuals, lost, lost);
        }
        if (screen_format == GK_SCREEN_INT8) {
            int32_t cancelling = -ROW_BYTE_OFFSET * (int32_t)fold(totals);
            words[with.value_words + GK_UNIT_WORD] = (float)unit;
            memcpy(&words[with.value_words + GK_CANCELLING_WORD], &cancelling, sizeof cancelling);
        }
        double square = fold(squares);
        double residual = screen_format == GK_SCREEN_FLOAT32 ? 0 : fold(residuals);
        double slack = gk_slack(with.slack, square, residual);
        slacks[row] = square < largest_value * largest_value ? (float)slack : INFINITY;
        biases[row] = (float)(square / 2 - slack);
    }
}

TARGET static void gather(const float *const *rows, size_t depth, float *panel) {
    for (size_t lane = 0; lane < ROW_LANES; lane += FLOATS) {
        for (size_t word = 0; word < depth; word += 4) {
            floats four[4];
            UNROLLED for (size_t at = 0; at < 4; at++) {
                four[at] = load_fours(rows + lane + at, word);
            }
            transpose_fours(four);
            UNROLLED for (size_t at = 0; at < 4; at++) {
                *(unaligned_floats *)(panel + (word + at) * ROW_LANES + lane) = four[at];
            }
        }
    }
}

TARGET static ALWAYS_INLINE void next_tile(const float *panel, const gk_screen_copy *targets,
                                           size_t first, tile *result) {
    finish_tile(panel, targets, first, result);
    if (first + TILE_TARGETS < targets->count) {
        start_tile(panel, targets, first + TILE_TARGETS);
    }
}

TARGET static void top_two(const float *panel, const gk_screen_copy *targets, gk_top_two *result) {
    unaligned_floats *bests = (unaligned_floats *)result->best;
    unaligned_floats *seconds = (unaligned_floats *)result->second;
    indices *nearests = (indices *)result->target;
    UNROLLED for (size_t vector = 0; vector < ROW_VECTORS; vector++) {
        bests[vector] = seconds[vector] = splat(INFINITY);
        nearests[vector] = (indices){0};
    }
    open_tiles();
    start_tile(panel, targets, 0);
    for (size_t first = 0; first < targets->count; first += TILE_TARGETS) {
        tile done;
        next_tile(panel, targets, first, &done);
        UNROLLED for (size_t vector = 0; vector < ROW_VECTORS; vector++) {
            floats best = bests[vector];
            floats second = seconds[vector];
            indices nearest = nearests[vector];
            UNROLLED for (size_t target = 0; target < TILE_TARGETS; target++) {
                floats score = score_at(&done, target, vector);
                nearest = where_below(score, best, (int32_t)(first + target), nearest);
                second = lesser(second, greater(best, score));
                best = lesser(best, score);
            }
            bests[vector] = best;
            seconds[vector] = second;
            nearests[vector] = nearest;
        }
    }
    close_tiles();
}

// Most vectors have no candidate in a tile, which their lowest scores show.
TARGET static ALWAYS_INLINE uint64_t rows_with_candidates(const tile *done, const float *limits) {
    uint64_t rows = 0;
    UNROLLED for (size_t vector = 0; vector < ROW_VECTORS; vector++) {
        floats even = score_at(done, 0, vector);
        floats odd = score_at(done, 1, vector);
        UNROLLED for (size_t target = 2; target < TILE_TARGETS; target += 2) {
            even = lesser(even, score_at(done, target, vector));
            odd = lesser(odd, score_at(done, target + 1, vector));
        }
        floats limit = load_floats(limits + vector * FLOATS);
        rows |= lanes_not_above(lesser(even, odd), limit) << vector * FLOATS;
    }
    return rows;
}

TARGET static ALWAYS_INLINE void store_scores(const tile *done, float scores[][ROW_LANES]) {
    UNROLLED for (size_t target = 0; target < TILE_TARGETS; target++) {
        UNROLLED for (size_t vector = 0; vector < ROW_VECTORS; vector++) {
            ((unaligned_floats *)scores[target])[vector] = score_at(done, target, vector);
        }
    }
}

TARGET static void candidates(const float *panel, size_t rows, const float *limits,
                              const gk_screen_copy *targets, gk_candidate_function *found,
                              void *context) {
    uint64_t wanted = ((uint64_t)1 << rows) - 1;
    open_tiles();
    start_tile(panel, targets, 0);
    for (size_t first = 0; first < targets->count; first += TILE_TARGETS) {
        tile done;
        next_tile(panel, targets, first, &done);
        uint64_t hits = rows_with_candidates(&done, limits) & wanted;
        if (!hits) {
            continue;
        }
        _Alignas(64) float scores[TILE_TARGETS][ROW_LANES];
        store_scores(&done, scores);
        size_t count = gk_least(targets->count - first, TILE_TARGETS);
        for (; hits; hits &= hits - 1) {
            size_t lane = (size_t)__builtin_ctzll(hits);
            for (size_t target = 0; target < count; target++) {
                if (!(scores[target][lane] > limits[lane])) {
                    found(context, lane, first + target, scores[target][lane]);
                }
            }
        }
    }
    close_tiles();
}

// Subtracting the target's limit, rather than adding the row's bias, leaves one comparison for each
// vector. The negated bias is a float, so rounding the difference cannot carry it past that.
TARGET static ALWAYS_INLINE uint64_t rows_that_targets_want(const tile *done, const float *biases,
                                                            const float *limits) {
    uint64_t rows = 0;
    UNROLLED for (size_t vector = 0; vector < ROW_VECTORS; vector++) {
        floats least = score_at(done, 0, vector) - splat(limits[0]);
        UNROLLED for (size_t target = 1; target < TILE_TARGETS; target++) {
            least = lesser(least, score_at(done, target, vector) - splat(limits[target]));
        }
        rows |= lanes_not_above(least, -load_floats(biases + vector * FLOATS)) << vector * FLOATS;
    }
    return rows;
}

// The lanes that are candidates with one target, given its scores.
TARGET static ALWAYS_INLINE uint64_t lanes_for_target(const float *scores, const float *limits,
                                                      const gk_screen_join *join, size_t target) {
    uint64_t rows = 0;
    UNROLLED for (size_t lane = 0; lane < ROW_LANES; lane += FLOATS) {
        floats score = load_floats(scores + lane);
        uint64_t lanes = lanes_not_above(score, load_floats(limits + lane));
        if (join->target_limits) {
            lanes |= lanes_not_above(score - splat(join->target_limits[target]),
                                     -load_floats(join->row_biases + lane));
        }
        if (join->target_sets) {
            indices same =
                *(const indices *)(join->row_sets + lane) == (int32_t)join->target_sets[target];
            lanes &= lanes_not_above((floats)(same & (indices)splat(1)), splat(0));
        }
        rows |= lanes << lane;
    }
    return rows;
}

TARGET static void join_candidates(const float *panel, size_t rows, const float *limits,
                                   const gk_screen_copy *targets, const gk_screen_join *join,
                                   gk_candidate_function *found, void *context) {
    uint64_t wanted = ((uint64_t)1 << rows) - 1;
    open_tiles();
    start_tile(panel, targets, 0);
    for (size_t first = 0; first < targets->count; first += TILE_TARGETS) {
        tile done;
        next_tile(panel, targets, first, &done);
        uint64_t hits = rows_with_candidates(&done, limits);
        if (join->target_limits) {
            hits |= rows_that_targets_want(&done, join->row_biases, join->target_limits + first);
        }
        if (!(hits & wanted)) {
            continue;
        }
        _Alignas(64) float scores[TILE_TARGETS][ROW_LANES];
        store_scores(&done, scores);
        for (size_t at = 0; at < gk_least(targets->count - first, TILE_TARGETS); at++) {
            hits = lanes_for_target(scores[at], limits, join, first + at) & wanted;
            for (; hits; hits &= hits - 1) {
                size_t lane = (size_t)__builtin_ctzll(hits);
                found(context, lane, first + at, scores[at][lane]);
            }
        }
    }
    close_tiles();
}

#define SCREEN_OPS                                                                                 \
    {                                                                                              \
        .format = screen_format, .row_lanes = ROW_LANES, .tile_targets = TILE_TARGETS,             \
        .depth_step = DEPTH_STEP, .encode = encode, .gather = gather, .top_two = top_two,          \
        .candidates = candidates, .join_candidates = join_candidates,                              \
    }

#endif
