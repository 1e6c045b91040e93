#include "algo/metrics/internal/principal_plane.h"

#include "common/memory.h"
#include "common/random.h"
#include "common/sizes.h"
#include "rows/row_access.h"

#include <math.h>
#include <stdlib.h>

enum { VALUE_VISITS = 100 * 1000 * 1000, LEAST_PASSES = 12, MOST_PASSES = 500 };

// Centred, and divided by the largest magnitude so that no square overflows.
typedef struct {
    float *values;
    size_t count;
    size_t width;
    double squares;
} sample;

static sample centre(const gk_rows *rows, double *mean) {
    size_t count = rows->count;
    size_t width = rows->width;
    double *row = gk_alloc(width, sizeof *row);
    for (size_t at = 0; at < count; at++) { // a running mean leaves a constant column exactly 0
        gk_rows_load(rows, at, 1, row);
        for (size_t column = 0; column < width; column++) {
            mean[column] += (row[column] - mean[column]) / (double)(at + 1);
        }
    }
    double largest = 0;
    for (size_t at = 0; at < count; at++) {
        gk_rows_load(rows, at, 1, row);
        for (size_t column = 0; column < width; column++) {
            double size = fabs(row[column] - mean[column]);
            largest = size > largest ? size : largest;
        }
    }
    sample centred = {gk_alloc_zeroed(count, width * sizeof(float)), count, width, 0};
    for (size_t at = 0; at < count && largest > 0; at++) {
        gk_rows_load(rows, at, 1, row);
        for (size_t column = 0; column < width; column++) {
            float value = (float)((row[column] - mean[column]) / largest);
            centred.values[at * width + column] = value;
            centred.squares += (double)value * value;
        }
    }
    free(row);
    return centred;
}

static double dot(const double *a, const double *b, size_t width) {
    double sum = 0;
    for (size_t column = 0; column < width; column++) {
        sum += a[column] * b[column];
    }
    return sum;
}

// A vector that is no longer than `noise` has no direction, and becomes 0.
static double normalise(double *vector, size_t width, double noise) {
    double length = sqrt(dot(vector, vector, width));
    for (size_t column = 0; column < width; column++) {
        vector[column] = length > noise ? vector[column] / length : 0;
    }
    return length;
}

static void orthonormalise(double *const axes[2], size_t width) {
    double length = normalise(axes[0], width, 0);
    double overlap = dot(axes[0], axes[1], width);
    for (size_t column = 0; column < width; column++) {
        axes[1][column] -= overlap * axes[0][column];
    }
    normalise(axes[1], width, 1e-12 * length);
}

// The scatter matrix times each axis.
static void multiply(const sample *centred, double *const axes[2], double *const products[2]) {
    for (size_t column = 0; column < centred->width; column++) {
        products[0][column] = products[1][column] = 0;
    }
    for (size_t at = 0; at < centred->count; at++) {
        const float *row = centred->values + at * centred->width;
        double first = 0;
        double second = 0;
        for (size_t column = 0; column < centred->width; column++) {
            first += row[column] * axes[0][column];
            second += row[column] * axes[1][column];
        }
        for (size_t column = 0; column < centred->width; column++) {
            products[0][column] += first * row[column];
            products[1][column] += second * row[column];
        }
    }
}

// The Rayleigh-Ritz step: turns the axes within their plane until the coordinates are uncorrelated,
// with the greater variance first.
static void turn(gk_principal_plane *plane, double *const products[2], double squares) {
    double *const *axes = plane->axes;
    double first = dot(axes[0], products[0], plane->width);
    double second = dot(axes[1], products[1], plane->width);
    double cross = dot(axes[0], products[1], plane->width);
    double half_gap = (first - second) / 2;
    double radius = sqrt(half_gap * half_gap + cross * cross);
    double direction[2] = {half_gap >= 0 ? half_gap + radius : cross,
                           half_gap >= 0 ? cross : radius - half_gap};
    if (normalise(direction, 2, 0) > 0) {
        for (size_t column = 0; column < plane->width; column++) {
            double along = axes[0][column];
            axes[0][column] = direction[0] * along + direction[1] * axes[1][column];
            axes[1][column] = direction[0] * axes[1][column] - direction[1] * along;
        }
    }
    if (squares > 0) {
        plane->shares[0] = ((first + second) / 2 + radius) / squares;
        plane->shares[1] = fmax((first + second) / 2 - radius, 0) / squares;
    }
}

// Flips the axis so that its largest entry is positive, and returns where that entry is.
static size_t orient(double *axis, size_t width) {
    size_t leader = 0;
    for (size_t column = 1; column < width; column++) {
        leader = fabs(axis[column]) > fabs(axis[leader]) ? column : leader;
    }
    double sign = axis[leader] < 0 ? -1 : 1;
    for (size_t column = 0; column < width; column++) {
        axis[column] *= sign;
    }
    return leader;
}

gk_principal_plane gk_principal_plane_fit(const gk_rows *rows) {
    size_t width = rows->width;
    gk_principal_plane plane = {width, .mean = gk_alloc_zeroed(width, sizeof(double))};
    sample centred = centre(rows, plane.mean);
    double *products[2];
    gk_random start = {0};
    for (size_t axis = 0; axis < 2; axis++) {
        plane.axes[axis] = gk_alloc(width, sizeof(double));
        products[axis] = gk_alloc(width, sizeof(double));
        for (size_t column = 0; column < width; column++) {
            products[axis][column] = gk_random_unit(&start) - 0.5;
        }
    }
    size_t passes =
        gk_clamp(VALUE_VISITS / gk_most(rows->count * width, 1), LEAST_PASSES, MOST_PASSES);
    double captured = 0; // the variance in the plane, which only rises
    for (size_t pass = 0; pass < passes; pass++) {
        for (size_t axis = 0; axis < 2; axis++) {
            double *spent = plane.axes[axis];
            plane.axes[axis] = products[axis];
            products[axis] = spent;
        }
        orthonormalise(plane.axes, width);
        multiply(&centred, plane.axes, products);
        double before = captured;
        captured = dot(plane.axes[0], products[0], width) + dot(plane.axes[1], products[1], width);
        if (pass >= LEAST_PASSES && captured - before <= 1e-13 * captured) {
            break;
        }
    }
    turn(&plane, products, centred.squares);
    for (size_t axis = 0; axis < 2; axis++) {
        plane.leaders[axis] = orient(plane.axes[axis], width);
        free(products[axis]);
    }
    free(centred.values);
    return plane;
}

void gk_principal_plane_free(gk_principal_plane *plane) {
    free(plane->mean);
    free(plane->axes[0]);
    free(plane->axes[1]);
}

double gk_principal_coordinate(const gk_principal_plane *plane, size_t axis, const double *vector) {
    double sum = 0;
    for (size_t column = 0; column < plane->width; column++) {
        sum += (vector[column] - plane->mean[column]) * plane->axes[axis][column];
    }
    return sum;
}
