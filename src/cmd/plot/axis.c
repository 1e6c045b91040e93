#include "cmd/plot/axis.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_STEPS = 8, BORDERS_IN_SPAN = 25 };

// Sums and steps of values within these neither overflow nor underflow.
static const double largest = 1e307;
static const double smallest = 1e-300;

// Through text, because log10 and pow round differently from one C library to the next.
static int exponent_of(double value) {
    gk_caption number = gk_caption_of("%.14e", value);
    return (int)strtol(number.text + strcspn(number.text, "e") + 1, NULL, 10);
}

static double round_step(double span) {
    double least = span / MOST_STEPS;
    double power = strtod(gk_caption_of("1e%d", exponent_of(least)).text, NULL);
    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

// To a span that can be divided into steps.
static void widen(double *low, double *high) {
    if (!(*low <= *high)) {
        *low = *high = 0;
    }
    *low = fmin(fmax(*low, -largest), largest);
    *high = fmin(fmax(*high, -largest), largest);
    double size = fmax(fabs(*low), fabs(*high));
    if (size < smallest) {
        *low = 0;
        *high = 1;
    } else if (*high - *low < 1e-12 * size) {
        *low -= size / 10;
        *high += size / 10;
    }
}

gk_axis gk_axis_over(double low, double high) {
    widen(&low, &high);
    const double rounding = 1e-9; // 0.6 / 0.2 is not quite 3
    double step = round_step(high - low);
    double first = floor(low / step + rounding);
    double last = ceil(high / step - rounding);
    return (gk_axis){first * step, last * step, first, step, (size_t)(last - first) + 1};
}

static gk_axis with_ticks_inside(double low, double high, double step) {
    double first = ceil(low / step);
    return (gk_axis){low, high, first, step, (size_t)(floor(high / step) - first) + 1};
}

gk_axis gk_axis_around(double low, double high) {
    if (low == 0 && high == 0) {
        low = -1;
        high = 1;
    }
    widen(&low, &high);
    double border = (high - low) / BORDERS_IN_SPAN;
    return with_ticks_inside(low - border, high + border, round_step(high - low));
}

gk_axis gk_axis_over_counts(double low, double high) {
    double step = high - low <= 1.5 * MOST_STEPS ? 1 : round_step(high - low);
    double border = fmax((high - low) / BORDERS_IN_SPAN, 0.3);
    return with_ticks_inside(low - border, high + border, step);
}

double gk_axis_share(const gk_axis *axis, double value) {
    return (fmin(fmax(value, axis->low), axis->high) - axis->low) / (axis->high - axis->low);
}

double gk_axis_tick(const gk_axis *axis, size_t tick) {
    return (axis->first_tick + (double)tick) * axis->step;
}

gk_caption gk_axis_label(const gk_axis *axis, size_t tick) {
    double value = gk_axis_tick(axis, tick);
    int finest = exponent_of(axis->step);
    int coarsest = exponent_of(fmax(fabs(axis->low), fabs(axis->high)));
    if (finest >= -5 && (coarsest < 7 || finest < 3)) {
        return gk_caption_of("%.*f", finest < 0 ? -finest : 0, value);
    }
    return value == 0 ? gk_caption_of("0")
                      : gk_caption_of("%.*e", exponent_of(value) - finest, value);
}
