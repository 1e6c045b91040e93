#include "common/number.h"

#include "testing/testing.h"

#include <inttypes.h>

enum { TRIALS = 100000 };

static double any_double(gk_test_random *random) {
    uint64_t bits = gk_test_bits(random);
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return isfinite(value) && value != 0 ? value : 1;
}

static void check_result(double value) {
    char actual[GK_NUMBER_SIZE];
    char expected[GK_NUMBER_SIZE];
    size_t length = gk_format_result(actual, value);
    GK_CHECK_EQUAL(length, snprintf(expected, sizeof expected, "%.9g", value));
    GK_CHECK_TEXT(actual, expected);
}

static void results_print_as_printf_does(void) {
    gk_test_random random = {1};
    for (int trial = 0; trial < TRIALS; trial++) {
        double scale = pow(10, (double)gk_test_below(&random, 20) - 8);
        check_result(any_double(&random));
        check_result(gk_test_normal(&random) * scale);
        check_result((double)(1 + gk_test_below(&random, 999)) * scale);
    }
}

static void results_round_correctly_beside_ties(void) {
    gk_test_random random = {2};
    for (int trial = 0; trial < TRIALS; trial++) {
        size_t edges[] = {99999999, 100000000, 999999998, 999999999};
        size_t digits = trial % 2 ? edges[gk_test_below(&random, 4)]
                                  : 100000000 + gk_test_below(&random, 900000000);
        double tie = ((double)digits + 0.5) / pow(10, (double)gk_test_below(&random, 15));
        check_result(tie);
        check_result(nextafter(tie, 0));
        check_result(nextafter(tie, INFINITY));
    }
    for (int exponent = -6; exponent <= 10; exponent++) {
        check_result(pow(10, exponent));
        check_result(nextafter(pow(10, exponent), 0));
    }
}

static void special_results_have_one_spelling(void) {
    char text[GK_NUMBER_SIZE];
    gk_format_result(text, -0.0);
    GK_CHECK_TEXT(text, "0");
    gk_format_result(text, -NAN);
    GK_CHECK_TEXT(text, "nan");
    gk_format_result(text, -INFINITY);
    GK_CHECK_TEXT(text, "-inf");
}

static void exact_text_reads_back(void) {
    gk_test_random random = {3};
    char text[GK_NUMBER_SIZE];
    for (int trial = 0; trial < TRIALS; trial++) {
        double value = trial % 2 ? any_double(&random) : gk_test_normal(&random) * 1e-3;
        double parsed = 0;
        GK_CHECK(gk_parse_number(text, gk_format_exact(text, value), &parsed) && parsed == value);
        GK_CHECK_NEAR(strtod(text, NULL), value, 0);
    }
    gk_format_exact(text, 100000);
    GK_CHECK_TEXT(text, "100000");
    gk_format_exact_float(text, 0.1F);
    GK_CHECK_TEXT(text, "0.1");
}

static void integers_print_as_printf_does(void) {
    gk_test_random random = {4};
    char actual[GK_NUMBER_SIZE];
    char expected[GK_NUMBER_SIZE];
    for (int trial = 0; trial < TRIALS; trial++) {
        uint64_t value = gk_test_bits(&random) >> gk_test_below(&random, 64);
        gk_format_unsigned(actual, value);
        snprintf(expected, sizeof expected, "%" PRIu64, value);
        GK_CHECK_TEXT(actual, expected);
    }
    gk_format_signed(actual, INT64_MIN);
    GK_CHECK_TEXT(actual, "-9223372036854775808");
}

static void only_whole_decimals_parse(void) {
    const char *good[] = {"+1", ".5", "5.", "-2E+3", "1e999", "-1e999", "1e-999", "5e-324", "Inf"};
    const char *bad[] = {"", "+", "-", ".", "+-1", "1e", "0x10", "1 ", " 1", "1,5", "nan(1)", "1f"};
    double value = 0;
    for (size_t i = 0; i < sizeof good / sizeof *good; i++) {
        GK_CHECK_THAT(gk_parse_number(good[i], strlen(good[i]), &value) &&
                          value == strtod(good[i], NULL),
                      "%s", good[i]);
    }
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        GK_CHECK_THAT(!gk_parse_number(bad[i], strlen(bad[i]), &value), "%s", bad[i]);
    }
}

int main(void) {
    GK_RUN(results_print_as_printf_does);
    GK_RUN(results_round_correctly_beside_ties);
    GK_RUN(special_results_have_one_spelling);
    GK_RUN(exact_text_reads_back);
    GK_RUN(integers_print_as_printf_does);
    GK_RUN(only_whole_decimals_parse);
    return gk_test_finish();
}
