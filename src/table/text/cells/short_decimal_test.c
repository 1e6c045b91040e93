#include "table/text/cells/short_decimal.h"

#include "testing/testing.h"

enum { TRIALS = 500000, LONGEST = 17 };

typedef bool parse_function(const char *text, size_t length, char mark, double *value);

// The text lies among other such bytes, which must not matter.
static void agrees_with_strtod(parse_function *parse) {
    static const char usual[] = "0123456789";
    static const char unusual[] = "....--+e,/: \xb0\xff";
    gk_test_random random = {1};
    char bytes[2 * GK_TEXT_PADDING + LONGEST];
    const char *text = bytes + GK_TEXT_PADDING;
    for (int trial = 0; trial < TRIALS; trial++) {
        for (size_t at = 0; at < sizeof bytes; at++) {
            uint64_t bits = gk_test_bits(&random);
            bytes[at] = (char)(bits % 8 ? usual[bits / 8 % 10] : unusual[bits / 8 % 14]);
        }
        size_t length = gk_test_below(&random, LONGEST + 1);
        char copy[LONGEST + 1] = "";
        memcpy(copy, text, length);
        char *end = NULL;
        double expected = strtod(copy, &end);
        bool valid = length > 0 && length <= 15 && !*end && strspn(copy, "-.0123456789") == length;
        double value = 0;
        GK_CHECK_THAT(parse(text, length, '.', &value) == valid, "<%s>", copy);
        GK_CHECK_THAT(!valid || (value == expected && !signbit(value) == !signbit(expected)),
                      "<%s> gave %.17g", copy, value);
    }
}

static void fast_path_agrees_with_strtod(void) {
    agrees_with_strtod(gk_parse_short_decimal);
}

static void portable_path_agrees_with_strtod(void) {
    agrees_with_strtod(gk_parse_short_decimal_portably);
}

int main(void) {
    GK_RUN(fast_path_agrees_with_strtod);
    GK_RUN(portable_path_agrees_with_strtod);
    return gk_test_finish();
}
