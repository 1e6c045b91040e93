// A progress bar on standard error, shown only on a terminal and only after the first second.
#ifndef GK_IO_PROGRESS_H
#define GK_IO_PROGRESS_H

#include "common/portable.h"

#include <stddef.h>

GK_BEGIN_C

// Starts the clock. Until then gk_progress does nothing.
void gk_progress_enable(void);

typedef enum {
    GK_PHASE_READING,    // counts rows
    GK_PHASE_SEEDING,    // centroids
    GK_PHASE_CLUSTERING, // iterations, of a total that is only a limit
    GK_PHASE_REFINING,   // swaps
    GK_PHASE_SILHOUETTE, // rows
    GK_PHASE_SEARCHING,  // queries
    GK_PHASE_TRAINING,   // iterations, likewise
    GK_PHASE_VALIDATING, // fits
    GK_PHASE_SCORING,    // rows
    GK_PHASE_CHOOSING,   // values of k; until they are done it is shown in place of any other
} gk_phase;

// Says that `done` of `total` units of a phase are finished. A total of 0 is unknown, and shows the
// time taken instead of the time left. The rate counts from the phase's first call, or its latest
// with nothing done. Any thread may call it, as often as it likes.
void gk_progress(gk_phase phase, size_t done, size_t total);

typedef struct {
    gk_phase phase;
    size_t done;
    size_t total;
    double rate;    // units a second; 0 if it is not yet known
    double elapsed; // since the tool started
} gk_progress_state;

// The line that is shown for a state, after the tool's name.
void gk_progress_describe(gk_progress_state state, char *line, size_t size);

// Erases the bar for good. It runs at exit(), but a tool that leaves by _exit must call it.
void gk_progress_finish(void);

GK_END_C

#endif
