// A line search for the Wolfe conditions (Nocedal and Wright, Numerical Optimization, 3.5) on a
// convex function. Where the fall in value is lost in rounding it goes by the slopes alone, as the
// approximate Wolfe conditions of Hager and Zhang (2005) do.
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
    double noise; // the largest rise in value that rounding could explain
    int most_probes;
} gk_line;

// Tries a step of 1 first. On success `found` is the last point probed. It meets the Wolfe
// conditions unless the probes ran out, in which case it is merely lower than the origin.
bool gk_line_search(const gk_line *line, gk_line_point *found);

#endif
