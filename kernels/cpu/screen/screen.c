#include "kernels/cpu/screen/screen.h"

#include "common/memory.h"
#include "rows/row_access.h"
#include "runtime/parallel.h"
#include "runtime/region.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    size_t values_per_word;
    double typical_rounding; // a residual's length over its vector's
} formats[] = {[GK_SCREEN_FLOAT32] = {1, 0},
               [GK_SCREEN_BFLOAT16] = {2, 0x1.bp-10},
               [GK_SCREEN_INT8] = {4, 0x1.8p-8}};

static size_t round_up(size_t count, size_t step) {
    return gk_ceil_div(count, step) * step;
}

gk_screen_copy gk_screen_copy_alloc(const gk_screen_ops *ops, size_t count, size_t width,
                                    gk_screen_role role) {
    enum { CACHE_LINE_WORDS = 16, CROWDED_PITCH = 256 };
    size_t words = gk_ceil_div(width, formats[ops->format].values_per_word);
    gk_screen_copy copy = {
        .ops = ops, .role = role, .count = count, .value_words = round_up(words, ops->depth_step)};
    copy.depth = copy.value_words +
                 (ops->format == GK_SCREEN_INT8 ? round_up(GK_TRAILING_WORDS, ops->depth_step) : 0);
    // At such a pitch a tile's targets would compete for a few sets of the cache.
    copy.pitch = copy.depth + (copy.depth % CROWDED_PITCH == 0 ? CACHE_LINE_WORDS : 0);
    size_t padded = round_up(count, ops->tile_targets);
    copy.words =
        gk_alloc_big(gk_size_product(padded, copy.pitch) + GK_SCREEN_OVERRUN, sizeof(float));
    copy.slacks = gk_alloc_big(padded, sizeof(float));
    copy.biases = gk_alloc_big(padded, sizeof(float));
    for (size_t filler = count; filler < padded; filler++) {
        copy.biases[filler] = INFINITY;
    }
    return copy;
}

void gk_screen_copy_free(gk_screen_copy *copy) {
    gk_free_big(copy->words);
    gk_free_big(copy->slacks);
    gk_free_big(copy->biases);
    *copy = (gk_screen_copy){0};
}

// With u = 2^-24, a float32 score errs by at most these multiples of |x|^2 + |c|^2:
//   (width + 1) u  accumulating in float32, fused or not; up to 7% more at the greatest width
//   2 u            centring and rounding the copies
//   2 u            flushing small values
//   4 u            rounding the bias, the slacks and the limit
//   u              the float64 definition
//
// So float32 copies need no residuals. A bfloat16 score is allowed twice as much, so that the order
// and the rounding of the instructions' sums do not matter, and its copies' residuals are measured.
// So are those of int8, whose sums are exact and take only three roundings to become a score.
static gk_screen_encoding encoding_of(const gk_screen_copy *copy, const gk_frame *frame) {
    double rounding = formats[copy->ops->format].typical_rounding;
    double arithmetic = 1.125 * ((double)frame->width + 16) * 0x1p-24;
    return (gk_screen_encoding){
        .width = frame->width,
        .value_words = copy->value_words,
        .pitch = copy->pitch,
        .role = copy->role,
        .centre = frame->centre,
        .scale = copy->role == GK_SCREEN_TARGETS ? -frame->scale : frame->scale,
        .slack = rounding > 0 ? gk_slack_rates_for(rounding, 2 * arithmetic, frame->underflow)
                              : (gk_slack_rates){arithmetic, 0, frame->underflow},
    };
}

typedef struct {
    gk_screen_copy *copy;
    gk_screen_encoding encoding;
    const gk_rows *rows;
} filling;

// The words are staged, since what `encode` writes past its rows could be another thread's.
static void fill_rows(void *context, size_t begin, size_t end, size_t worker) {
    enum { VALUES_AT_ONCE = 1024 };
    (void)worker;
    const filling *job = context;
    const gk_screen_copy *copy = job->copy;
    size_t step = gk_least(VALUES_AT_ONCE / job->rows->width + 1, end - begin);
    double *scratch = gk_alloc_aligned(step, job->rows->width * sizeof *scratch);
    float *staged = gk_alloc_zeroed(step * copy->pitch + GK_SCREEN_OVERRUN, sizeof *staged);
    for (size_t first = begin; first < end; first += step) {
        size_t count = gk_least(step, end - first);
        copy->ops->encode(&job->encoding, gk_rows_view(job->rows, first, count, scratch), count,
                          staged, copy->slacks + first, copy->biases + first);
        memcpy(gk_screen_words(copy, first), staged, count * copy->pitch * sizeof *staged);
    }
    free(staged);
    free(scratch);
}

void gk_screen_copy_fill(gk_screen_copy *copy, const gk_frame *frame, const gk_rows *rows) {
    filling job = {copy, encoding_of(copy, frame), rows};
    gk_parallel_ranges(copy->count, gk_rows_per_task(8 * rows->width), fill_rows, &job);
}

void gk_screen_copy_refill(gk_screen_copy *copy, const gk_frame *frame, const gk_rows *rows) {
    filling job = {copy, encoding_of(copy, frame), rows};
    copy->count = rows->count;
    fill_rows(&job, 0, rows->count, 0);
}

float *gk_screen_panels_alloc(const gk_screen_copy *copy, size_t panels) {
    return gk_alloc_aligned(panels, gk_screen_panel_words(copy) * sizeof(float));
}

void gk_screen_gather(const gk_screen_copy *copy, const size_t *rows, size_t count, float *panel) {
    const float *words[GK_MOST_ROW_LANES];
    for (size_t lane = 0; lane < copy->ops->row_lanes; lane++) {
        words[lane] = gk_screen_words(copy, rows[lane < count ? lane : 0]);
    }
    copy->ops->gather(words, copy->depth, panel);
}

void gk_screen_gather_run(const gk_screen_copy *copy, size_t first, size_t count, float *panel) {
    const float *words[GK_MOST_ROW_LANES];
    const float *next = gk_screen_words(copy, first);
    for (size_t lane = 0; lane < copy->ops->row_lanes; lane++) {
        words[lane] = next;
        next += lane + 1 < count ? copy->pitch : 0;
    }
    copy->ops->gather(words, copy->depth, panel);
}
