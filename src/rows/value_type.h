// The table of types in which a matrix's values can be stored. Every switch on a type names every
// one, so the compiler lists what a new type needs.
#ifndef GK_ROWS_VALUE_TYPE_H
#define GK_ROWS_VALUE_TYPE_H

#include "rows/float16.h"

#include <stdbool.h>
#include <stddef.h>

GK_BEGIN_C

// Those after the first two are *compact*. Rows keep such a type only while they hold a file's own
// values, and every result is the one that the same values give as float32.
typedef enum { GK_FLOAT32, GK_FLOAT64, GK_FLOAT16, GK_BFLOAT16, GK_INT8, GK_UINT8 } gk_value_type;
#define GK_VALUE_TYPES (GK_UINT8 + 1)

GK_INLINE size_t gk_value_size(gk_value_type type) {
    switch (type) {
    case GK_FLOAT32:
        return sizeof(float);
    case GK_FLOAT64:
        return sizeof(double);
    case GK_FLOAT16:
    case GK_BFLOAT16:
        return 2;
    case GK_INT8:
    case GK_UINT8:
        return 1;
    }
    __builtin_unreachable();
}

// Whether float32 holds every value of the type.
GK_INLINE bool gk_fits_float32(gk_value_type type) {
    switch (type) {
    case GK_FLOAT32:
    case GK_FLOAT16:
    case GK_BFLOAT16:
    case GK_INT8:
    case GK_UINT8:
        return true;
    case GK_FLOAT64:
        return false;
    }
    __builtin_unreachable();
}

// A type that holds every value of both. With GK_FLOAT32 as one of them it is never compact.
GK_INLINE gk_value_type gk_common_type(gk_value_type a, gk_value_type b) {
    return a == b ? a : gk_fits_float32(a) && gk_fits_float32(b) ? GK_FLOAT32 : GK_FLOAT64;
}

// Plans that set the order of a sum go by this size, so that a compact type gives float32's bits.
GK_INLINE size_t gk_widened_size(gk_value_type type) {
    return gk_value_size(gk_common_type(type, GK_FLOAT32));
}

GK_INLINE double gk_value_at(gk_value_type type, const void *stored, size_t index) {
    switch (type) {
    case GK_FLOAT32:
        return ((const float *)stored)[index];
    case GK_FLOAT64:
        return ((const double *)stored)[index];
    case GK_FLOAT16:
        return gk_widen_float16(((const uint16_t *)stored)[index]);
    case GK_BFLOAT16:
        return gk_widen_bfloat16(((const uint16_t *)stored)[index]);
    case GK_INT8:
        return ((const int8_t *)stored)[index];
    case GK_UINT8:
        return ((const uint8_t *)stored)[index];
    }
    __builtin_unreachable();
}

// Rounds to the nearest. An integer type must have the value itself.
static inline void gk_set_value(gk_value_type type, void *stored, size_t index, double value) {
    switch (type) {
    case GK_FLOAT32:
        ((float *)stored)[index] = (float)value;
        break;
    case GK_FLOAT64:
        ((double *)stored)[index] = value;
        break;
    case GK_FLOAT16:
        ((uint16_t *)stored)[index] = gk_round_to_16_bits(value, 10);
        break;
    case GK_BFLOAT16:
        ((uint16_t *)stored)[index] = gk_round_to_16_bits(value, 7);
        break;
    case GK_INT8:
        ((int8_t *)stored)[index] = (int8_t)value;
        break;
    case GK_UINT8:
        ((uint8_t *)stored)[index] = (uint8_t)value;
        break;
    }
}

// As NumPy and PyTorch spell it.
const char *gk_value_type_name(gk_value_type type);

// Converts a run of stored values to float64, which is exact.
void gk_widen_values(gk_value_type type, const void *stored, size_t count, double *values);

// Converts the other way, as gk_set_value does.
void gk_store_values(gk_value_type type, const double *values, size_t count, void *stored);

bool gk_values_are_finite(gk_value_type type, const void *stored, size_t count);

GK_END_C

#endif
