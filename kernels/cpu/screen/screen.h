// The screen: low-precision copies of rows and of targets, and a bound on the error of their
// scores.
//
// The score of a row x and a target c is |c|^2 / 2 - x.c, which orders a row's targets as their
// squared distances do. Each vector has a slack, such that the score computed from the copies is
// within slack(x) + slack(c) of the one that the float64 distance implies. A target's bias has its
// slack taken off, so with s the computed score, the true one is at least s - slack(x) and at most
// s + slack(x) + 2 slack(c).
//
// Values out of range are clamped. That brings no two vectors further apart, so the lower bound
// stands; a clamped vector is given infinite slack for the upper one.
#ifndef GK_KERNELS_CPU_SCREEN_SCREEN_H
#define GK_KERNELS_CPU_SCREEN_SCREEN_H

#include "common/sizes.h"
#include "kernels/bounds.h"
#include "kernels/frame.h"
#include "rows/rows.h"

#include <stdbool.h>
#include <stdint.h>

// A word takes the room of a float. It holds one float32 value, two of bfloat16 or four of int8.
typedef enum { GK_SCREEN_FLOAT32, GK_SCREEN_BFLOAT16, GK_SCREEN_INT8 } gk_screen_format;

// An int8 vector's values are followed by these words. The first is the float that its values are
// multiples of. Some instructions take a row's values unsigned, with an offset, and the second is
// the int32 that cancels the offset in a target's products.
enum { GK_UNIT_WORD, GK_CANCELLING_WORD, GK_TRAILING_WORDS };

// Targets are stored negated, because the bfloat16 instructions can only add.
typedef enum { GK_SCREEN_ROWS, GK_SCREEN_TARGETS } gk_screen_role;

enum {
    GK_MOST_ROW_LANES = 48,
    GK_WIDEST_INT8_SCREEN = 1 << 16, // so that a sum of products fits 32 bits
    GK_SCREEN_OVERRUN = 8,           // words past a vector's end that may be touched
};

typedef struct gk_screen_ops gk_screen_ops;

// One vector after another. Zero vectors with an infinite bias fill up the last tile of targets.
typedef struct {
    const gk_screen_ops *ops;
    gk_screen_role role;
    size_t count;
    size_t value_words; // of a vector, with the zeros that `ops` needs
    size_t depth;       // those and any trailing words
    size_t pitch;
    float *words;
    float *slacks;
    float *biases; // half the squared length, less the slack
} gk_screen_copy;

typedef struct {
    size_t width;
    size_t value_words;
    size_t pitch;
    gk_screen_role role;
    const double *centre;
    double scale;
    gk_slack_rates slack;
} gk_screen_encoding;

// For each row of a panel: the two lowest scores, and the first target that has the lowest.
typedef struct {
    _Alignas(64) float best[GK_MOST_ROW_LANES];
    float second[GK_MOST_ROW_LANES];
    uint32_t target[GK_MOST_ROW_LANES];
} gk_top_two;

typedef void gk_candidate_function(void *context, size_t lane, size_t target, float score);

// Two ways in which a self-join changes which pairs are candidates. Either pair of arrays may be
// NULL. They have an item for every lane, and for every target up to the end of the last tile.
typedef struct {
    // A pair is also a candidate if its score plus the row's bias is not above the target's limit.
    const float *row_biases;
    const float *target_limits;

    // A pair is no candidate if its two sets are the same.
    const uint32_t *row_sets;
    const uint32_t *target_sets;
} gk_screen_join;

// Rows are scored a panel at a time. It holds their first words, then their second, and so on.
struct gk_screen_ops {
    gk_screen_format format;
    size_t row_lanes; // of a panel
    size_t tile_targets;
    size_t depth_step;

    // Writes zeros for up to GK_SCREEN_OVERRUN words past each vector's values.
    void (*encode)(const gk_screen_encoding *encoding, const double *rows, size_t count,
                   float *words, float *slacks, float *biases);

    // Makes a panel, given the words of a row for every lane.
    void (*gather)(const float *const *rows, size_t depth, float *panel);

    void (*top_two)(const float *panel, const gk_screen_copy *targets, gk_top_two *result);

    // Calls `found` for each pair, among the panel's first `rows`, whose score is not above the
    // row's limit. Each row meets its targets in rising order. There is a limit for every lane,
    // which `found` may lower. It may not use a screen itself.
    void (*candidates)(const float *panel, size_t rows, const float *limits,
                       const gk_screen_copy *targets, gk_candidate_function *found, void *context);

    // The same for a self-join, in no order. A limit that `found` lowers may apply only from the
    // next target.
    void (*join_candidates)(const float *panel, size_t rows, const float *limits,
                            const gk_screen_copy *targets, const gk_screen_join *join,
                            gk_candidate_function *found, void *context);
};

gk_screen_copy gk_screen_copy_alloc(const gk_screen_ops *ops, size_t count, size_t width,
                                    gk_screen_role role);
void gk_screen_copy_free(gk_screen_copy *copy);

// On all threads.
void gk_screen_copy_fill(gk_screen_copy *copy, const gk_frame *frame, const gk_rows *rows);

// On this thread. The copy takes the count of the rows: at least one, and at most what it was
// allocated for. Earlier vectors may stay in its last tile, which `top_two` would not ignore.
void gk_screen_copy_refill(gk_screen_copy *copy, const gk_frame *frame, const gk_rows *rows);

static inline float *gk_screen_words(const gk_screen_copy *copy, size_t vector) {
    return copy->words + vector * copy->pitch;
}

// Words are gathered four at a time.
static inline size_t gk_screen_panel_words(const gk_screen_copy *copy) {
    return gk_ceil_div(copy->depth, 4) * 4 * copy->ops->row_lanes;
}

// Release them with free().
float *gk_screen_panels_alloc(const gk_screen_copy *copy, size_t panels);

// These make a panel of at least one row: those listed, or consecutive ones.
void gk_screen_gather(const gk_screen_copy *copy, const size_t *rows, size_t count, float *panel);
void gk_screen_gather_run(const gk_screen_copy *copy, size_t first, size_t count, float *panel);

// No target whose score is above this is as near as the one that scored `score`. The limit may be
// NaN, and then rules nothing out.
static inline float gk_screen_limit(float score, float row_slack, float target_slack) {
    return score + 2 * (row_slack + target_slack);
}

#endif
