// The float32 screen: copies of rows and of targets, and a bound on the error of their scores.
//
// The score of a row x and a target c is |c|^2 / 2 - x.c, which orders a row's targets as their
// squared distances do. Each vector has a slack, such that the score computed from the copies is
// within slack(x) + slack(c) of the one that the float64 distance implies. A target's bias has its
// slack taken off, so with s the computed score, the true one is at least s - slack(x) and at most
// s + slack(x) + 2 slack(c).
//
// Values out of range are clamped. That brings no two vectors further apart, so the lower bound
// stands; a clamped vector is given infinite slack for the upper one.
#ifndef GK_KERNELS_CPU_SCREEN_H
#define GK_KERNELS_CPU_SCREEN_H

#include "common/rows.h"

#include <stdbool.h>

// A copy holds (value - centre) * scale. Any centre and power of two are safe; good ones make the
// slack small.
typedef struct {
    size_t width;
    double *centre;
    double scale;
    double relative_slack; // of a copy's squared length
    double absolute_slack;
} gk_screen_frame;

gk_screen_frame gk_screen_frame_for(const gk_rows *rows);
void gk_screen_frame_free(gk_screen_frame *frame);

// Vectors in panels of `lanes`, a multiple of 4. A panel holds its vectors' first values, then
// their second values, and so on. The last panel is filled up with copies of the last vector.
typedef struct {
    size_t count;
    size_t width;
    size_t lanes;
    float *values;
    float *slacks;
    float *biases; // NULL unless the vectors are targets; infinite for the filling
} gk_screen_copy;

gk_screen_copy gk_screen_copy_alloc(size_t count, size_t width, size_t lanes, bool targets);
void gk_screen_copy_free(gk_screen_copy *copy);

// On all threads.
void gk_screen_copy_fill(gk_screen_copy *copy, const gk_screen_frame *frame, const gk_rows *rows);

static inline size_t gk_screen_panels(const gk_screen_copy *copy) {
    return (copy->count + copy->lanes - 1) / copy->lanes;
}

static inline float *gk_screen_panel(const gk_screen_copy *copy, size_t panel) {
    return copy->values + panel * copy->lanes * copy->width;
}

// No target whose score is above this is as near as the one that scored `score`. The limit may be
// NaN, and then rules nothing out.
static inline float gk_screen_limit(float score, float row_slack, float target_slack) {
    return score + 2 * (row_slack + target_slack);
}

#endif
