#include "rows/value_type.h"

#include "rows/simd.h"

#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

const char *gk_value_type_name(gk_value_type type) {
    switch (type) {
    case GK_FLOAT32:
        return "float32";
    case GK_FLOAT64:
        return "float64";
    case GK_FLOAT16:
        return "float16";
    case GK_BFLOAT16:
        return "bfloat16";
    case GK_INT8:
        return "int8";
    case GK_UINT8:
        return "uint8";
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

// Inlined for each type, so that no loop tests it.
__attribute__((always_inline)) static inline void
widen_one_by_one(gk_value_type type, const void *stored, size_t at, size_t count, double *values) {
    for (; at < count; at++) {
        values[at] = gk_value_at(type, stored, at);
    }
}

#ifdef __x86_64__
#define WITH_AVX2 __attribute__((target("avx2,f16c")))

WITH_AVX2 __attribute__((always_inline)) static inline __m256d widen_four(gk_value_type type,
                                                                          const char *stored) {
    int64_t bits = 0;
    memcpy(&bits, stored, 4 * gk_value_size(type));
    __m128i four = _mm_cvtsi64_si128(bits);
    return type == GK_FLOAT16 ? _mm256_cvtps_pd(_mm_cvtph_ps(four))
           : type == GK_BFLOAT16
               ? _mm256_cvtps_pd(_mm_castsi128_ps(_mm_unpacklo_epi16(_mm_setzero_si128(), four)))
           : type == GK_INT8 ? _mm256_cvtepi32_pd(_mm_cvtepi8_epi32(four))
                             : _mm256_cvtepi32_pd(_mm_cvtepu8_epi32(four));
}

// Every processor with AVX2 has the float16 conversions too.
#define DEFINE_WIDEN(name, type)                                                                   \
    WITH_AVX2 static size_t name##_by_fours(const char *stored, size_t count, double *values) {    \
        size_t at = 0;                                                                             \
        for (; at + 4 <= count; at += 4) {                                                         \
            _mm256_storeu_pd(values + at, widen_four(type, stored + at * gk_value_size(type)));    \
        }                                                                                          \
        return at;                                                                                 \
    }                                                                                              \
    static void name(const void *stored, size_t count, double *values) {                           \
        size_t done = __builtin_cpu_supports("avx2") ? name##_by_fours(stored, count, values) : 0; \
        widen_one_by_one(type, stored, done, count, values);                                       \
    }
#else
#define DEFINE_WIDEN(name, type)                                                                   \
    static void name(const void *stored, size_t count, double *values) {                           \
        widen_one_by_one(type, stored, 0, count, values);                                          \
    }
#endif

DEFINE_WIDEN(widen_float16, GK_FLOAT16)
DEFINE_WIDEN(widen_bfloat16, GK_BFLOAT16)
DEFINE_WIDEN(widen_int8, GK_INT8)
DEFINE_WIDEN(widen_uint8, GK_UINT8)

void gk_widen_values(gk_value_type type, const void *stored, size_t count, double *values) {
    switch (type) {
    case GK_FLOAT32:
        widen_float32(stored, count, values);
        break;
    case GK_FLOAT64:
        memcpy(values, stored, count * sizeof *values);
        break;
    case GK_FLOAT16:
        widen_float16(stored, count, values);
        break;
    case GK_BFLOAT16:
        widen_bfloat16(stored, count, values);
        break;
    case GK_INT8:
        widen_int8(stored, count, values);
        break;
    case GK_UINT8:
        widen_uint8(stored, count, values);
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
    case GK_FLOAT16:
        return exponents_are_finite(stored, length, 0x7C007C007C007C00U);
    case GK_BFLOAT16:
        return exponents_are_finite(stored, length, 0x7F807F807F807F80U);
    case GK_INT8:
    case GK_UINT8:
        return true;
    }
    __builtin_unreachable();
}
