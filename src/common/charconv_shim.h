// C++'s <charconv> for number.c: the general, correctly rounded conversions.
#ifndef GK_COMMON_CHARCONV_SHIM_H
#define GK_COMMON_CHARCONV_SHIM_H

#include "common/portable.h"

#include <stdbool.h>
#include <stddef.h>

GK_BEGIN_C

// Returns where the number ends, which is `text` if there is none.
const char *gk_from_chars(const char *text, const char *end, double *value);

// Each returns where its text ends.
char *gk_to_chars_digits(char *text, char *end, double value, int digits);
char *gk_to_chars_shortest(char *text, char *end, double value, bool with_exponent);
char *gk_to_chars_shortest_float(char *text, char *end, float value, bool with_exponent);

GK_END_C

#endif
