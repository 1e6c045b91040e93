// Wall time, for reports and progress. No result may depend on it.
#ifndef GK_COMMON_CLOCK_H
#define GK_COMMON_CLOCK_H

#include <time.h>

// Seconds since an arbitrary moment. It never runs backwards.
static inline double gk_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

// The seconds since *mark, which then moves to the present.
static inline double gk_lap(double *mark) {
    double before = *mark;
    *mark = gk_seconds();
    return *mark - before;
}

// The seconds that a job has spent in each of its stages, as --report gives them.
typedef struct {
    double read;    // parsing the input and finding its statistics
    double upload;  // opening a back end on the rows
    double init;    // choosing where an iteration starts
    double compute; // the algorithm itself
    double write;   // fetching and writing the results
} gk_stage_times;

static inline gk_stage_times gk_add_stage_times(gk_stage_times a, gk_stage_times b) {
    return (gk_stage_times){a.read + b.read, a.upload + b.upload, a.init + b.init,
                            a.compute + b.compute, a.write + b.write};
}

#endif
