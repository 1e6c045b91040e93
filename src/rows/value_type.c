#include "rows/value_type.h"

#include "rows/simd.h"

#include <string.h>

const char *gk_value_type_name(gk_value_type type) {
    switch (type) {
    case GK_FLOAT32:
        return "float32";
    case GK_FLOAT64:
        return "float64";
    }
    __builtin_unreachable();
}

GK_ALSO_FOR("avx") static void widen_float32(const float *stored, size_t count, double *values) {
    size_t at = 0;
    for (; at + 4 <= count; at += 4) {
        *(gk_f64x4 *)(values + at) = GK_WIDEN_FOUR(stored + at);
    }
    for (; at < count; at++) {
        values[at] = stored[at];
    }
}

void gk_widen_values(gk_value_type type, const void *stored, size_t count, double *values) {
    switch (type) {
    case GK_FLOAT32:
        widen_float32(stored, count, values);
        break;
    case GK_FLOAT64:
        memcpy(values, stored, count * sizeof *values);
        break;
    }
}

void gk_store_values(gk_value_type type, const double *values, size_t count, void *stored) {
    for (size_t at = 0; at < count; at++) {
        gk_set_value(type, stored, at, values[at]);
    }
}

// A value is infinite or NaN when its exponent is all ones, and then adding one to the exponent
// carries into the sign. `exponents` has the exponent's bits set for every value in a 64-bit word.
GK_ALSO_FOR("avx2")
static bool exponents_are_finite(const char *bytes, size_t length, uint64_t exponents) {
    uint64_t ones = exponents & ~(exponents << 1);
    gk_u64x4 sums = {0};
    gk_u64x4 words = {0};
    size_t at = 0;
    for (; at + sizeof words <= length; at += sizeof words) {
        memcpy(&words, bytes + at, sizeof words);
        sums |= (words & exponents) + ones;
    }
    gk_u64x4 last = {0};
    memcpy(&last, bytes + at, length - at);
    sums |= (last & exponents) + ones;
    return ((sums[0] | sums[1] | sums[2] | sums[3]) & (exponents + ones)) == 0;
}

bool gk_values_are_finite(gk_value_type type, const void *stored, size_t count) {
    size_t length = count * gk_value_size(type);
    switch (type) {
    case GK_FLOAT32:
        return exponents_are_finite(stored, length, 0x7F8000007F800000U);
    case GK_FLOAT64:
        return exponents_are_finite(stored, length, 0x7FF0000000000000U);
    }
    __builtin_unreachable();
}
