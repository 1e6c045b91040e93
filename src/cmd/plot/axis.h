// A linear scale with round ticks.
#ifndef GK_CMD_PLOT_AXIS_H
#define GK_CMD_PLOT_AXIS_H

#include "cmd/plot/svg.h"

typedef struct {
    double low;
    double high;
    double first_tick; // in steps from 0
    double step;       // 1, 2 or 5 times a power of ten
    size_t ticks;
} gk_axis;

// Covers both values, which may be equal or of any size. If low > high there is nothing to cover.
gk_axis gk_axis_over(double low, double high);

// The same, but it ends just beyond the values and not at a tick.
gk_axis gk_axis_around(double low, double high);

// Likewise, with ticks at whole numbers.
gk_axis gk_axis_over_counts(double low, double high);

// 0 at the low end and 1 at the high one. A value beyond an end counts as that end.
double gk_axis_share(const gk_axis *axis, double value);

double gk_axis_tick(const gk_axis *axis, size_t tick);
gk_caption gk_axis_label(const gk_axis *axis, size_t tick);

#endif
