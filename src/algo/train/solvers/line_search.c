#include "algo/train/solvers/line_search.h"

#include <math.h>

static const double least_decrease = 1e-4; // of what the first slope promises
static const double flat_enough = 0.9;     // of the first slope

static bool has_fallen(const gk_line *line, gk_line_point point) {
    gk_line_point origin = line->origin;
    if (!isfinite(point.value) || !isfinite(point.slope)) {
        return false;
    }
    if (point.value < origin.value + least_decrease * point.step * origin.slope) {
        return true;
    }
    return point.value < origin.value + line->noise && point.slope <= -flat_enough * origin.slope;
}

static double step_between(const gk_line *line, gk_line_point low, gk_line_point high) {
    double width = high.step - low.step;
    if (low.step > 0 && high.step > 100 * low.step) {
        return sqrt(low.step) * sqrt(high.step);
    }
    if (!isfinite(high.value) || !isfinite(high.slope)) {
        return low.step + width * (low.step > 0 ? 0.5 : 1e-3);
    }
    // The slope's zero is right for a parabola. Far out a log loss is straight instead, and then
    // the place where the tangents cross comes back in one move however far the step overshot.
    double rise = high.slope - low.slope;
    double share = rise > 0 ? -low.slope / rise : 0.5;
    if (rise > 0 && high.value - low.value > 100 * line->noise) {
        share = fmin(share, (high.slope - (high.value - low.value) / width) / rise);
    }
    return low.step + width * fmin(fmax(share, low.step > 0 ? 0.1 : 1e-9), 0.9);
}

bool gk_line_search(const gk_line *line, gk_line_point *found) {
    gk_line_point low = line->origin;
    gk_line_point high = {INFINITY, INFINITY, INFINITY};
    double step = 1;
    for (int probes = 0; probes < line->most_probes && low.step < step && step < high.step;
         probes++) {
        double width = high.step - low.step;
        *found = line->probe(line->context, step);
        if (!has_fallen(line, *found)) {
            high = *found;
        } else if (found->slope < flat_enough * line->origin.slope) {
            low = *found;
        } else {
            return true;
        }
        if (isinf(high.step)) {
            step *= probes < 4 ? 8 : 512;
        } else if (high.step - low.step > width / 2 && high.step <= 100 * low.step) {
            step = low.step + (high.step - low.step) / 2; // a sharp bend defeats interpolation
        } else {
            step = step_between(line, low, high);
        }
    }
    if (!(low.value < line->origin.value - line->noise)) {
        return false;
    }
    *found = found->step == low.step ? low : line->probe(line->context, low.step);
    return true;
}
