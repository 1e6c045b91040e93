// Numbers to and from text, correctly rounded and independent of the locale.
#ifndef GK_COMMON_NUMBER_H
#define GK_COMMON_NUMBER_H

#include "common/portable.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

GK_BEGIN_C

// The room that every gk_format_ function needs. They end the text with a NUL, return its length,
// and may scribble on the rest of the room.
enum { GK_NUMBER_SIZE = 32 };

// Whether all of the text is one decimal number, such as -1, +.5 or 2e-3. "inf", "infinity" and
// "nan" count, in any case; a magnitude beyond float64 gives infinity, and one below it zero.
bool gk_parse_number(const char *text, size_t length, double *value);

// Nine significant digits, as printf's %.9g, but -0 is 0 and every NaN is "nan".
size_t gk_format_result(char *text, double value);

// The shortest text that reads back as the same value.
size_t gk_format_exact(char *text, double value);
size_t gk_format_exact_float(char *text, float value);

size_t gk_format_unsigned(char *text, uint64_t value);
size_t gk_format_signed(char *text, int64_t value);

GK_END_C

#endif
