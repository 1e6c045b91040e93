#include "cmd/cli/argument.h"

#include "common/error.h"
#include "common/memory.h"
#include "common/number.h"
#include "common/spelling.h"
#include "io/compression/compress.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

void gk_fail_usage(const char *format, ...) {
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    gk_fail(GK_EXIT_USAGE, "%s (see %s --help)", message, gk_tool_name());
}

void gk_fail_argument(gk_argument argument, const char *expected) {
    gk_fail(GK_EXIT_USAGE, "%s: %s is not %s", argument.flag, gk_quote(argument.text).text,
            expected);
}

typedef struct {
    uint64_t value;
    bool too_large;
    bool valid; // there are digits, and their value is within the limits
    const char *end;
} digits;

static digits read_digits(const char *text, uint64_t least, uint64_t most) {
    uint64_t value = 0;
    bool overflow = false;
    const char *digit = text;
    for (; *digit >= '0' && *digit <= '9'; digit++) {
        overflow = overflow || __builtin_mul_overflow(value, 10, &value) ||
                   __builtin_add_overflow(value, *digit - '0', &value);
    }
    bool too_large = overflow || value > most;
    return (digits){value, too_large, digit > text && !too_large && value >= least, digit};
}

uint64_t gk_argument_integer(gk_argument argument, uint64_t least, uint64_t most) {
    digits number = read_digits(argument.text, least, most);
    if (number.valid && *number.end == '\0') {
        return number.value;
    }
    char expected[80];
    if (number.too_large) {
        snprintf(expected, sizeof expected, "a whole number from %" PRIu64 " to %" PRIu64, least,
                 most);
    } else {
        snprintf(expected, sizeof expected, "a whole number of %" PRIu64 " or more", least);
    }
    gk_fail_argument(argument, expected);
}

size_t *gk_argument_integers(gk_argument argument, size_t least, size_t most, size_t *count) {
    size_t *numbers = gk_alloc(strlen(argument.text) / 2 + 1, sizeof *numbers);
    *count = 0;
    for (const char *text = argument.text; text;) {
        digits number = read_digits(text, least, most);
        if (!number.valid || (*number.end && *number.end != ',')) {
            char expected[120];
            snprintf(expected, sizeof expected, "a list of whole numbers from %zu to %zu", least,
                     most);
            gk_fail_argument(argument, expected);
        }
        size_t place = 0;
        while (place < *count && numbers[place] < number.value) {
            place++;
        }
        if (place == *count || numbers[place] != number.value) {
            memmove(numbers + place + 1, numbers + place, ((*count)++ - place) * sizeof *numbers);
            numbers[place] = number.value;
        }
        text = *number.end ? number.end + 1 : NULL;
    }
    return numbers;
}

gk_integer_range gk_argument_range(gk_argument argument, uint64_t least, uint64_t most) {
    digits first = read_digits(argument.text, least, most);
    if (first.valid && *first.end == ':') {
        digits last = read_digits(first.end + 1, first.value, most);
        if (last.valid && *last.end == '\0') {
            return (gk_integer_range){first.value, last.value};
        }
    }
    char expected[120];
    snprintf(expected, sizeof expected,
             "a range A:B of whole numbers with %" PRIu64 " <= A <= B <= %" PRIu64, least, most);
    gk_fail_argument(argument, expected);
}

size_t gk_argument_size(gk_argument argument) {
    static const char units[] = "KMGT";
    size_t length = strspn(argument.text, "0123456789.");
    const char *rest = argument.text + length;
    const char *unit = *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;
    rest += unit != NULL;
    double bytes = 0;
    bool is_number = gk_parse_number(argument.text, length, &bytes);
    bytes = ldexp(bytes, unit ? 10 * (int)(unit - units + 1) : 0);
    bool ends_well = !*rest || strcasecmp(rest, "B") == 0 || (unit && strcasecmp(rest, "iB") == 0);
    if (!is_number || !ends_well || !(bytes >= 1 && bytes < 0x1p62)) {
        gk_fail_argument(argument, "a size, such as 512M or 1.5G");
    }
    return (size_t)bytes;
}

double gk_argument_number(gk_argument argument, double least) {
    double value = 0;
    if (!gk_parse_number(argument.text, strlen(argument.text), &value) || !isfinite(value)) {
        gk_fail_argument(argument, "a finite number");
    }
    if (value < least) {
        char expected[80];
        snprintf(expected, sizeof expected, "a number of %g or more", least);
        gk_fail_argument(argument, expected);
    }
    return value;
}

int gk_argument_choice(gk_argument argument, const char *choices) {
    const char *choice = choices;
    for (int position = 0; *choice; position++) {
        size_t length = strcspn(choice, "|");
        if (length == strlen(argument.text) && memcmp(choice, argument.text, length) == 0) {
            return position;
        }
        choice += length + (choice[length] == '|');
    }
    gk_fail_choice(argument, choices);
}

void gk_fail_choice(gk_argument argument, const char *choices) {
    gk_spelling spelling = {.typed = argument.text, .typed_length = strlen(argument.text)};
    for (const char *choice = choices; *choice;) {
        size_t length = strcspn(choice, "|");
        gk_spelling_offer(&spelling, choice, length);
        choice += length + (choice[length] == '|');
    }
    char expected[160 + sizeof(gk_suggestion)];
    snprintf(expected, sizeof expected, "one of %s%s", choices, gk_suggest(&spelling).text);
    gk_fail_argument(argument, expected);
}

const char *gk_argument_text(gk_argument argument) {
    if (*argument.text == '\0') {
        gk_fail(GK_EXIT_USAGE, "%s: the value is empty", argument.flag);
    }
    return argument.text;
}

bool gk_has_extension(const char *path, const char *extension) {
    size_t length = path ? gk_length_without_compression(path) : 0;
    size_t tail = strlen(extension);
    return path && length >= tail && strncasecmp(path + length - tail, extension, tail) == 0;
}
