// A step along a direction in which a convex function falls.
#ifndef GK_ALGO_TRAIN_SOLVERS_LINE_SEARCH_H
#define GK_ALGO_TRAIN_SOLVERS_LINE_SEARCH_H

#include <stdbool.h>

typedef struct {
    double step;
    double value;
    double slope;
} gk_line_point;

typedef struct {
    gk_line_point (*probe)(void *context, double step);
    void *context;
    gk_line_point origin;
    double noise; // a rise in value that rounding could explain, where the slopes say otherwise
    int most_probes;
} gk_line;

// Tries a step of 1 first. On success `found` is the last point probed, and meets Wolfe's
// conditions, unless the probes ran out first; then it is just lower than the origin.
bool gk_line_search(const gk_line *line, gk_line_point *found);

#endif
