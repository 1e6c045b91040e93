#include "algo/knn/metric.h"

#include "common/memory.h"

#include <stdlib.h>
#include <string.h>

double gk_reported_distance(const gk_search_options *options, double value) {
    int exponent = options->magnification;
    switch (options->metric) {
    case GK_EUCLIDEAN:
        return exponent ? ldexp(sqrt(value), -exponent) : sqrt(value);
    case GK_COSINE:
        return value / 2;
    case GK_DOT:
        return exponent ? ldexp(value, -2 * exponent) : value;
    case GK_HAVERSINE:
        return gk_arc_kilometres(value);
    case GK_CITY_BLOCK:
        break;
    }
    return value;
}

gk_feature_space gk_sphere_space_of(const gk_rows *degrees, const gk_search_options *options) {
    gk_rows vectors = gk_unit_vectors_of(degrees, options->longitude_first).rows;
    return (gk_feature_space){.rows = vectors, .columns = gk_column_ranges_of(&vectors)};
}

// The finite doubles, numbered in rising order from -LAST_DOUBLE to LAST_DOUBLE.
#define LAST_DOUBLE INT64_C(0x7fefffffffffffff)

static double double_numbered(int64_t number) {
    int64_t bits = llabs(number);
    double magnitude = 0;
    memcpy(&magnitude, &bits, sizeof magnitude);
    return number < 0 ? -magnitude : magnitude;
}

// Bisection, which needs no inverse of the metric's conversion and agrees with it to the bit.
double gk_kernel_limit(const gk_search_options *options) {
    int64_t within = options->metric == GK_DOT ? -LAST_DOUBLE : 0;
    int64_t beyond = LAST_DOUBLE + 1;
    while (within + 1 < beyond) {
        int64_t middle = within + (int64_t)(((uint64_t)beyond - (uint64_t)within) / 2);
        bool is_within = gk_reported_distance(options, double_numbered(middle)) <= options->radius;
        *(is_within ? &within : &beyond) = middle;
    }
    return double_numbered(within);
}

// Values are brought between 2^-400 and 2^400 if they can be. That leaves queries room to be 2^100
// times finer or larger than the reference. Scaled columns, and rows of length 1, are near 1
// already, and the Manhattan metric has no products.
int gk_magnify_tiny_values(gk_feature_space *space, gk_metric metric) {
    enum { SAFE_EXPONENT = 400 };
    size_t width = space->rows.width;
    gk_bit_range range = gk_bit_range_of(space->columns, width);
    int exponent = (int)fmin(-SAFE_EXPONENT - range.low, SAFE_EXPONENT - range.high);
    if (exponent <= 0 || space->shift || (metric != GK_EUCLIDEAN && metric != GK_DOT)) {
        return 0;
    }
    space->rows.shift = space->shift = gk_alloc_zeroed(width, sizeof(double));
    space->rows.scale = space->scale = gk_alloc(width, sizeof(double));
    for (size_t column = 0; column < width; column++) {
        space->scale[column] = ldexp(1, -exponent);
    }
    free(space->columns);
    space->columns = gk_column_stats_of(&space->rows);
    return exponent;
}
