// The table of types in which a matrix's values can be stored. Every switch here and in
// value_type.c names every type, so the compiler lists what a new one needs.
#ifndef GK_ROWS_VALUE_TYPE_H
#define GK_ROWS_VALUE_TYPE_H

#include "common/portable.h"

#include <stdbool.h>
#include <stddef.h>

GK_BEGIN_C

typedef enum { GK_FLOAT32, GK_FLOAT64 } gk_value_type;
#define GK_VALUE_TYPES (GK_FLOAT64 + 1)

GK_INLINE size_t gk_value_size(gk_value_type type) {
    switch (type) {
    case GK_FLOAT32:
        return sizeof(float);
    case GK_FLOAT64:
        return sizeof(double);
    }
    __builtin_unreachable();
}

// Whether float32 holds every value of the type.
GK_INLINE bool gk_fits_float32(gk_value_type type) {
    switch (type) {
    case GK_FLOAT32:
        return true;
    case GK_FLOAT64:
        return false;
    }
    __builtin_unreachable();
}

GK_INLINE double gk_value_at(gk_value_type type, const void *stored, size_t index) {
    switch (type) {
    case GK_FLOAT32:
        return ((const float *)stored)[index];
    case GK_FLOAT64:
        return ((const double *)stored)[index];
    }
    __builtin_unreachable();
}

// Rounds to the nearest.
GK_INLINE void gk_set_value(gk_value_type type, void *stored, size_t index, double value) {
    switch (type) {
    case GK_FLOAT32:
        ((float *)stored)[index] = (float)value;
        break;
    case GK_FLOAT64:
        ((double *)stored)[index] = value;
        break;
    }
}

// As NumPy spells it.
const char *gk_value_type_name(gk_value_type type);

// Converts a run of stored values to float64, which is exact.
void gk_widen_values(gk_value_type type, const void *stored, size_t count, double *values);

// Converts the other way, rounding to the nearest.
void gk_store_values(gk_value_type type, const double *values, size_t count, void *stored);

bool gk_values_are_finite(gk_value_type type, const void *stored, size_t count);

GK_END_C

#endif
