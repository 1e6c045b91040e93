#include "common/number.h"

#include "common/charconv_shim.h"

#include <math.h>
#include <string.h>

enum { RESULT_DIGITS = 9, LOWEST_PLAIN_EXPONENT = -4 };

bool gk_parse_number(const char *text, size_t length, double *value) {
    const char *end = text + length;
    if (length > 1 && text[0] == '+' && text[1] != '-') {
        text++;
    }
    // from_chars would take "nan(anything)".
    return length > 0 && end[-1] != ')' && gk_from_chars(text, end, value) == end;
}

static size_t finish(const char *text, char *end) {
    *end = '\0';
    return (size_t)(end - text);
}

static void put_digits(char *text, size_t count, uint64_t value) {
    static const char pairs[] = "00010203040506070809101112131415161718192021222324"
                                "25262728293031323334353637383940414243444546474849"
                                "50515253545556575859606162636465666768697071727374"
                                "75767778798081828384858687888990919293949596979899";
    for (; count >= 2; count -= 2, value /= 100) {
        memcpy(text + count - 2, pairs + value % 100 * 2, 2);
    }
    if (count) {
        text[0] = (char)('0' + value);
    }
}

size_t gk_format_unsigned(char *text, uint64_t value) {
    size_t count = 1;
    for (uint64_t limit = 10; count < 20 && value >= limit; limit *= 10) {
        count++;
    }
    put_digits(text, count, value);
    return finish(text, text + count);
}

size_t gk_format_signed(char *text, int64_t value) {
    if (value >= 0) {
        return gk_format_unsigned(text, (uint64_t)value);
    }
    text[0] = '-';
    return 1 + gk_format_unsigned(text + 1, 0 - (uint64_t)value);
}

// Writes a magnitude that prints without an exponent, or returns NULL. Scaling by an exact power
// of ten errs by under 2^-23, so the ninth digit is certain unless it lies that close to a tie.
static char *put_plain_result(char *text, double magnitude) {
    static const double powers[] = {1e0, 1e1, 1e2, 1e3,  1e4,  1e5, 1e6,
                                    1e7, 1e8, 1e9, 1e10, 1e11, 1e12};
    int decimals = 0;
    while (decimals < RESULT_DIGITS - 1 - LOWEST_PLAIN_EXPONENT &&
           magnitude * powers[decimals] < 1e8) {
        decimals++;
    }
    double scaled = magnitude * powers[decimals];
    if (!(scaled >= 1e8 && scaled < 1e9 - 1)) {
        return NULL;
    }
    uint32_t units = (uint32_t)scaled;
    double fraction = scaled - units;
    if (fabs(fraction - 0.5) < 1e-6) {
        return NULL;
    }
    char digits[2 * RESULT_DIGITS] = {0};
    put_digits(digits, RESULT_DIGITS, units + (fraction > 0.5));

    int whole = RESULT_DIGITS - decimals;
    char *end;
    if (whole > 0) {
        memcpy(text, digits, RESULT_DIGITS);
        text[whole] = '.';
        memcpy(text + whole + 1, digits + whole, RESULT_DIGITS);
        end = text + RESULT_DIGITS + 1;
    } else {
        memset(text, '0', RESULT_DIGITS);
        text[1] = '.';
        memcpy(text + 2 - whole, digits, RESULT_DIGITS);
        end = text + 2 + decimals;
    }
    while (end[-1] == '0') {
        end--;
    }
    return end - (end[-1] == '.');
}

size_t gk_format_result(char *text, double value) {
    if (value == 0) {
        return gk_format_unsigned(text, 0);
    }
    if (isnan(value)) {
        return finish(text, stpcpy(text, "nan"));
    }
    text[0] = '-';
    char *end = put_plain_result(text + (value < 0), fabs(value));
    if (!end) {
        end = gk_to_chars_digits(text, text + GK_NUMBER_SIZE - 1, value, RESULT_DIGITS);
    }
    return finish(text, end);
}

static bool needs_exponent(double value) {
    return value != 0 && (fabs(value) < 1e-4 || fabs(value) >= 1e16);
}

size_t gk_format_exact(char *text, double value) {
    char *end = text + GK_NUMBER_SIZE - 1;
    return finish(text, gk_to_chars_shortest(text, end, value, needs_exponent(value)));
}

size_t gk_format_exact_float(char *text, float value) {
    char *end = text + GK_NUMBER_SIZE - 1;
    return finish(text, gk_to_chars_shortest_float(text, end, value, needs_exponent(value)));
}
