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

#endif
