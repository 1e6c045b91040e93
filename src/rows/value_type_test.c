// Each type's operations, against values that are written out here.
#include "rows/value_type.h"
#include "testing/testing.h"

#include <math.h>

enum { COUNT = 37 }; // more than whole vectors of any type

static void values_come_back_as_they_were_stored(void) {
    for (gk_value_type type = 0; type < GK_VALUE_TYPES; type++) {
        gk_test_context("%s", gk_value_type_name(type));
        double values[COUNT];
        double stored[COUNT];
        double widened[COUNT];
        for (size_t at = 0; at < COUNT; at++) {
            values[at] = (double)(at * 3);
        }
        gk_store_values(type, values, COUNT, stored);
        gk_widen_values(type, stored, COUNT, widened);
        for (size_t at = 0; at < COUNT; at++) {
            GK_CHECK(widened[at] == values[at] && gk_value_at(type, stored, at) == values[at]);
        }
    }
}

static void check_finding(gk_value_type type, double largest, double bad) {
    gk_test_context("%s, %g", gk_value_type_name(type), bad);
    for (size_t place = 0; place < COUNT; place++) {
        double stored[COUNT];
        for (size_t at = 0; at < COUNT; at++) {
            gk_set_value(type, stored, at, at == place ? bad : at % 2 ? largest : -largest);
        }
        GK_CHECK(gk_values_are_finite(type, stored, place));
        GK_CHECK(!gk_values_are_finite(type, stored, place + 1));
        GK_CHECK(!gk_values_are_finite(type, stored, COUNT));
    }
}

static void a_value_that_is_not_finite_is_found_in_any_place(void) {
    const double bad[] = {INFINITY, -INFINITY, NAN};
    for (size_t at = 0; at < sizeof bad / sizeof *bad; at++) {
        check_finding(GK_FLOAT32, 0x1.fffffep127, bad[at]);
        check_finding(GK_FLOAT16, 65504, bad[at]);
        check_finding(GK_BFLOAT16, 0x1.fep127, bad[at]);
        check_finding(GK_FLOAT64, 0x1.fffffffffffffp1023, bad[at]);
    }
}

// The number that the fields stand for, by IEEE 754's formula.
static double by_formula(unsigned bits, int fraction_bits) {
    int bias = (1 << (14 - fraction_bits)) - 1;
    int exponent = (int)(bits & 0x7FFF) >> fraction_bits;
    double fraction = ldexp(bits & ((1U << fraction_bits) - 1), -fraction_bits);
    double size = exponent == 2 * bias + 1 ? (fraction > 0 ? NAN : INFINITY)
                  : exponent == 0          ? ldexp(fraction, 1 - bias)
                                           : ldexp(1 + fraction, exponent - bias);
    return bits >> 15 ? -size : size;
}

static void check_every_number(gk_value_type type, int fraction_bits) {
    enum { NUMBERS = 1 << 16 };
    static uint16_t stored[NUMBERS];
    static double widened[NUMBERS];
    for (unsigned bits = 0; bits < NUMBERS; bits++) {
        stored[bits] = (uint16_t)bits;
    }
    gk_widen_values(type, stored, NUMBERS, widened);
    size_t wrong = 0;
    for (unsigned bits = 0; bits < NUMBERS; bits++) {
        double expected = by_formula(bits, fraction_bits);
        double alone = gk_value_at(type, stored, bits);
        uint16_t back = 0;
        gk_set_value(type, &back, 0, expected);
        wrong += isnan(expected) ? !isnan(widened[bits]) || !isnan(alone)
                                 : widened[bits] != expected || alone != expected || back != bits ||
                                       !signbit(widened[bits]) != !signbit(expected);
    }
    GK_CHECK_EQUAL(wrong, 0);
}

static void every_16_bit_number_is_read_and_written_exactly(void) {
    check_every_number(GK_FLOAT16, 10);
    check_every_number(GK_BFLOAT16, 7);
}

static void bytes_have_their_sign(void) {
    const uint8_t stored[] = {0, 1, 127, 128, 255};
    const double as_signed[] = {0, 1, 127, -128, -1};
    double widened[2][sizeof stored];
    gk_widen_values(GK_INT8, stored, sizeof stored, widened[0]);
    gk_widen_values(GK_UINT8, stored, sizeof stored, widened[1]);
    for (size_t at = 0; at < sizeof stored; at++) {
        GK_CHECK(widened[0][at] == as_signed[at] && widened[1][at] == stored[at]);
    }
}

int main(void) {
    GK_RUN(every_16_bit_number_is_read_and_written_exactly);
    GK_RUN(bytes_have_their_sign);
    GK_RUN(values_come_back_as_they_were_stored);
    GK_RUN(a_value_that_is_not_finite_is_found_in_any_place);
    return gk_test_finish();
}
