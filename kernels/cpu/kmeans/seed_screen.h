// Rules out the pairs of a row and a k-means++ candidate that cannot lower the row's potential.
//
// Candidates are few and the rows are the same at every step. So rows take the lanes, and are
// gathered into panels once.
#ifndef GK_KERNELS_CPU_KMEANS_SEED_SCREEN_H
#define GK_KERNELS_CPU_KMEANS_SEED_SCREEN_H

#include "kernels/cpu/screen/screen.h"

#include <math.h>

enum { GK_SEED_SPAN = 192 }; // rows that are screened together; they fill whole panels of any size

typedef uint32_t gk_trial_set; // a bit for each

// Zeroed, it is closed.
typedef struct {
    const gk_screen_ops *ops;
    gk_rows rows;
    gk_frame frame;
    gk_screen_copy candidates;
    float *panels;
    float *biases;
    float *limits; // a candidate that scores above a row's limit is of no use to it
} gk_seed_screen;

// Every row then needs its limit.
gk_seed_screen gk_seed_screen_open(const gk_screen_ops *ops, const gk_rows *rows,
                                   size_t most_trials);
void gk_seed_screen_close(gk_seed_screen *screen);

// From now on, only candidates that may be nearer than this squared distance are listed. A row's
// bias and a score add up to at most half of theirs, in the frame's units.
static inline void gk_seed_screen_limit(const gk_seed_screen *screen, size_t row, double distance) {
    double limit = distance * screen->frame.scale * screen->frame.scale / 2 - screen->biases[row];
    screen->limits[row] = distance > 0 ? (float)(limit + fabs(limit) * 0x1p-22) : -INFINITY;
}

void gk_seed_screen_set_candidates(gk_seed_screen *screen, const double *values, size_t trials);

// For each row of a span, adds the trials that are not ruled out to its set.
void gk_seed_screen_list(const gk_seed_screen *screen, size_t span, gk_trial_set *trials);

#endif
