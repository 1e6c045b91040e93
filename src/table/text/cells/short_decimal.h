// The inner loop of reading text: a decimal of at most 15 characters, without branching on its
// sign or length. Its digits fit a double exactly, as does the power of ten that divides them, so
// the one division rounds correctly.
#ifndef GK_TABLE_TEXT_CELLS_SHORT_DECIMAL_H
#define GK_TABLE_TEXT_CELLS_SHORT_DECIMAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

// This many bytes before and after the text must be readable.
enum { GK_TEXT_PADDING = 32 };

static inline double gk_decimal_value(int64_t digits, unsigned decimals, bool negative) {
    static const double divisors[2][16] = {
        {1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15},
        {-1e0, -1e1, -1e2, -1e3, -1e4, -1e5, -1e6, -1e7, -1e8, -1e9, -1e10, -1e11, -1e12, -1e13,
         -1e14, -1e15}};
    return (double)digits / divisors[negative][decimals];
}

// Whether the `length` bytes at `text` are an optional minus sign and digits with at most one
// `mark` among them, and short enough.
static inline bool gk_parse_short_decimal_portably(const char *text, size_t length, char mark,
                                                   double *value) {
    if (length == 0 || length > 15) {
        return false;
    }
    bool negative = text[0] == '-';
    bool marked = false;
    unsigned count = 0;
    unsigned decimals = 0;
    int64_t digits = 0;
    for (size_t at = negative; at < length; at++) {
        if (text[at] >= '0' && text[at] <= '9') {
            digits = digits * 10 + (text[at] - '0');
            decimals += marked;
            count++;
        } else if (text[at] == mark && !marked) {
            marked = true;
        } else {
            return false;
        }
    }
    *value = gk_decimal_value(digits, decimals, negative);
    return count > 0;
}

#if defined(__x86_64__)

static inline __m128i gk_load_16(const void *bytes) {
    return _mm_loadu_si128((const __m128i *)bytes);
}

static inline unsigned gk_bytes_equal(__m128i bytes, char wanted) {
    return (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(wanted)));
}

// How far off the first of two bytes is, or 16 if it is at least that far.
static inline size_t gk_short_distance_to(const char *text, char first, char second) {
    __m128i bytes = gk_load_16(text);
    return (size_t)__builtin_ctz(gk_bytes_equal(bytes, first) | gk_bytes_equal(bytes, second) |
                                 1U << 16);
}

static inline __m128i gk_last_bytes_mask(unsigned count) {
    static const int64_t ramp[4] = {0, 0, -1, -1};
    return gk_load_16((const char *)ramp + count);
}

static inline bool gk_parse_short_decimal(const char *text, size_t length, char mark,
                                          double *value) {
    if (length == 0 || length > 15) {
        return false;
    }
    __m128i last = gk_load_16(text + length - 16);
    __m128i shifted = gk_load_16(text + length - 17);
    bool negative = text[0] == '-';
    unsigned marks = gk_bytes_equal(last, mark) >> (16 - length);
    unsigned marked = marks != 0;
    unsigned count = (unsigned)length - negative - marked;
    unsigned decimals =
        ((unsigned)length - 1 - (unsigned)__builtin_ctz(marks | 1U << 16)) & -marked;

    // Digits before the mark come from one byte earlier, which closes the gap that it leaves.
    __m128i in_place = gk_last_bytes_mask(decimals | (marked ^ 1) << 4);
    __m128i digits =
        _mm_or_si128(_mm_and_si128(in_place, last), _mm_andnot_si128(in_place, shifted));
    digits = _mm_and_si128(_mm_sub_epi8(digits, _mm_set1_epi8('0')), gk_last_bytes_mask(count));
    if (_mm_movemask_epi8(_mm_adds_epu8(digits, _mm_set1_epi8(127 - 9))) || count == 0) {
        return false;
    }
    __m128i twos = _mm_srli_epi16(_mm_mullo_epi16(digits, _mm_set1_epi16(10 << 8 | 1)), 8);
    __m128i fours = _mm_madd_epi16(twos, _mm_set1_epi32(1 << 16 | 100));
    __m128i eights = _mm_madd_epi16(_mm_packs_epi32(fours, fours), _mm_set1_epi32(1 << 16 | 10000));
    int64_t halves = _mm_cvtsi128_si64(eights);
    *value =
        gk_decimal_value((halves & UINT32_MAX) * 100000000 + (halves >> 32), decimals, negative);
    return true;
}

#else

static inline size_t gk_short_distance_to(const char *text, char first, char second) {
    size_t distance = 0;
    while (distance < 16 && text[distance] != first && text[distance] != second) {
        distance++;
    }
    return distance;
}

static inline bool gk_parse_short_decimal(const char *text, size_t length, char mark,
                                          double *value) {
    return gk_parse_short_decimal_portably(text, length, mark, value);
}

#endif

#endif
