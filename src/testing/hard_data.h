// Seeded matrices on which a screen or a sum is likely to go wrong, for tests.
#ifndef GK_TESTING_HARD_DATA_H
#define GK_TESTING_HARD_DATA_H

#include "common/random.h"
#include "rows/rows.h"

#include <math.h>
#include <stdbool.h>

typedef enum {
    GK_HARD_BLOBS,       // overlapping clusters, which a screen should mostly separate
    GK_HARD_UNIFORM,     // no structure, so that distances crowd together
    GK_HARD_OFFSET,      // blobs far from the origin
    GK_HARD_LOBES,       // tight groups far apart, so that centring does not help
    GK_HARD_OUTLIERS,    // blobs with sentinels of 1e30 in a few cells
    GK_HARD_TINY,        // products underflow in the stored type
    GK_HARD_HUGE,        // products overflow float32
    GK_HARD_MIXED_UNITS, // columns that differ by many orders of magnitude
    GK_HARD_DUPLICATES,  // a few distinct rows, one of them zero
    GK_HARD_TIES,        // small integers, so that many distances are equal
    GK_HARD_NEAR_TIES,   // the same, disturbed in the last bits of the stored type
    GK_HARD_SPARSE,      // mostly zeros
    GK_HARD_KINDS,
} gk_hard_kind;

typedef struct {
    gk_hard_kind kind;
    gk_value_type type;
    uint64_t seed;
} gk_hard_data;

static inline const char *gk_hard_name(gk_hard_kind kind) {
    static const char *const names[GK_HARD_KINDS] = {
        "blobs", "uniform",     "offset",     "lobes", "outliers",  "tiny",
        "huge",  "mixed-units", "duplicates", "ties",  "near-ties", "sparse"};
    return names[kind];
}

// Roughly normal, with variance 1, and the same with every math library.
static inline double gk_hard_bell(gk_random *stream) {
    double sum = gk_random_unit(stream);
    sum += gk_random_unit(stream);
    sum += gk_random_unit(stream);
    return 2 * sum - 3;
}

// One cell, before rounding to the stored type.
static inline double gk_hard_value(gk_hard_data data, size_t row, size_t column) {
    enum { GROUPS = 23, CELL = 0, CENTRE, ROW };
    bool single = data.type == GK_FLOAT32;
    gk_random of_row = gk_random_stream(data.seed, ROW, row);
    size_t group = gk_random_below(&of_row, GROUPS);
    gk_random of_cell = gk_random_stream(data.seed + column, CELL, row);
    gk_random of_centre = gk_random_stream(data.seed + column, CENTRE, group);
    double centre = gk_hard_bell(&of_centre);
    double blob = centre + gk_hard_bell(&of_cell);
    double unit = gk_random_unit(&of_cell);
    double step = floor(3 * unit) - 1;

    switch (data.kind) {
    case GK_HARD_UNIFORM:
        return unit;
    case GK_HARD_OFFSET:
        return blob + (single ? 1e4 : 1.7e12);
    case GK_HARD_LOBES:
        return blob + ((double)(group % 3) - 1) * (single ? 1e5 : 1e9);
    case GK_HARD_OUTLIERS:
        return gk_random_below(&of_row, 61) == 0 && unit < 0.3 ? copysign(1e30, blob) : blob;
    case GK_HARD_TINY:
        return blob * (single ? 1e-41 : data.seed % 2 ? 1e-161 : 1e-120);
    case GK_HARD_HUGE:
        return blob * (single ? 1e37 : 1e140);
    case GK_HARD_MIXED_UNITS:
        return ldexp(blob, (int)((column + data.seed % 7) % 7) * 9 - 27);
    case GK_HARD_DUPLICATES:
        return group == 0 ? 0 : centre;
    case GK_HARD_TIES:
        return step;
    case GK_HARD_NEAR_TIES:
        return step + blob * (single ? 0x1p-23 : 0x1p-50);
    case GK_HARD_SPARSE:
        return unit < 0.05 ? blob : 0;
    default:
        return blob;
    }
}

// Fills `count` rows of `data.type`, from row `first` of an endless matrix.
static inline void gk_hard_fill(gk_hard_data data, size_t first, size_t count, size_t width,
                                void *values) {
    for (size_t at = 0; at < count * width; at++) {
        double value = gk_hard_value(data, first + at / width, at % width);
        gk_set_value(data.type, values, at, value);
    }
}

// Weights over six orders of magnitude. About one in eight is zero, but never the first.
static inline void gk_hard_weights(uint64_t seed, size_t count, double *weights) {
    gk_random stream = gk_random_stream(seed, UINT64_MAX, 0);
    for (size_t row = 0; row < count; row++) {
        int exponent = (int)gk_random_below(&stream, 20) - 10;
        double weight = ldexp(1 + gk_random_unit(&stream), exponent);
        weights[row] = row > 0 && gk_random_below(&stream, 8) == 0 ? 0 : weight;
    }
}

#endif
