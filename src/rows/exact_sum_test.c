#include "rows/exact_sum.h"
#include "testing/testing.h"

#include <float.h>

enum { MOST_LIMBS = 64 };

__extension__ typedef __int128 wide_integer;

static void add(gk_sum_layout layout, int64_t *limbs, double term, int sign) {
    for (int limb = layout.limbs - 1; limb >= 0; limb--) {
        limbs[limb] += sign * gk_sum_take_digit(&term, gk_sum_rounder(layout, limb));
    }
    GK_CHECK_NEAR(term, 0, 0);
}

// Up to 53 significant bits, anywhere below bit 100.
static wide_integer draw_units(gk_test_random *random) {
    wide_integer units = (wide_integer)(gk_test_bits(random) >> (11 + gk_test_below(random, 53)))
                         << gk_test_below(random, 48);
    return gk_test_below(random, 2) ? units : -units;
}

static void powers_of_two_cover_every_exponent(void) {
    for (int exponent = GK_LOWEST_EXPONENT; exponent < 1030; exponent++) {
        GK_CHECK_NEAR(gk_power_of_two(exponent), ldexp(1, exponent), 0);
    }
}

static void sums_equal_integer_arithmetic(void) {
    static const int lows[] = {GK_LOWEST_EXPONENT, -1000, -50, 0, GK_SUM_HIGHEST_EXPONENT - 100};
    gk_test_random random = {1};
    for (int round = 0; round < 2000; round++) {
        int low = lows[round % 5];
        size_t terms = 1 + gk_test_below(&random, 300);
        gk_sum_layout layout =
            gk_sum_layout_for(low, low + 100, terms << gk_test_below(&random, 30));
        int64_t limbs[MOST_LIMBS] = {0};
        wide_integer expected = 0;
        for (size_t term = 0; term < terms; term++) {
            wide_integer units = draw_units(&random);
            add(layout, limbs, ldexp((double)units, low), 1);
            expected += units;
        }
        gk_wide sum = gk_sum_value(layout, limbs, 1);
        gk_test_context("round %d", round);
        GK_CHECK_NEAR(sum.high, ldexp((double)expected, low), 0);
        wide_integer rest = expected - (wide_integer)(double)expected;
        GK_CHECK_NEAR(ldexp(sum.low, -low), (double)rest, 256);
    }
}

static void terms_can_be_taken_back_in_any_order(void) {
    enum { TERMS = 500 };
    gk_test_random random = {2};
    gk_sum_layout layout = gk_sum_layout_for(-60, 40, TERMS);
    double terms[TERMS];
    int64_t limbs[MOST_LIMBS] = {0};
    for (size_t at = 0; at < TERMS; at++) {
        terms[at] = ldexp((double)draw_units(&random), -60);
        add(layout, limbs, terms[at], 1);
    }
    for (size_t at = 0; at < TERMS; at++) {
        add(layout, limbs, terms[at * 7 % TERMS], -1);
    }
    for (int limb = 0; limb < layout.limbs; limb++) {
        GK_CHECK_EQUAL(limbs[limb], 0);
    }
}

static void a_sentinel_costs_other_terms_no_digits(void) {
    gk_sum_layout layout = gk_sum_layout_for(GK_LOWEST_EXPONENT, GK_SUM_HIGHEST_EXPONENT, 3);
    int64_t limbs[MOST_LIMBS] = {0};
    add(layout, limbs, 1e290, 1);
    add(layout, limbs, 1e-310, 1);
    add(layout, limbs, -1e290, 1);
    GK_CHECK_NEAR(gk_sum_value(layout, limbs, 1).high, 1e-310, 0);
}

static void limbs_hold_the_most_terms_of_the_greatest_size(void) {
    for (int bits = 1; bits < 50; bits++) {
        size_t terms = ((size_t)1 << bits) - 1;
        gk_sum_layout layout = gk_sum_layout_for(0, 100, terms);
        int64_t limbs[MOST_LIMBS] = {0};
        add(layout, limbs, 0x1p100, 1);
        for (int limb = 0; limb < layout.limbs; limb++) {
            GK_CHECK((wide_integer)llabs(limbs[limb]) * (wide_integer)terms <= INT64_MAX);
        }
    }
}

static void the_mean_of_equal_values_is_that_value(void) {
    gk_test_random random = {3};
    for (int round = 0; round < 3000; round++) {
        double value = 1 + gk_test_uniform(&random);
        size_t count = 1 + gk_test_below(&random, 100);
        gk_sum_layout layout = gk_sum_layout_for(-52, 1, count);
        int64_t limbs[MOST_LIMBS] = {0};
        for (size_t term = 0; term < count; term++) {
            add(layout, limbs, value, 1);
        }
        gk_wide divisor = {(double)count, 0};
        GK_CHECK_NEAR(gk_wide_divide(gk_sum_value(layout, limbs, 1), divisor), value, 0);
    }
}

static void totals_equal_integer_arithmetic(void) {
    gk_test_random random = {4};
    for (int low = GK_LOWEST_EXPONENT; low < 910; low++) {
        gk_total total = {{0}};
        wide_integer expected = 0;
        for (int term = 0; term < 40; term++) {
            wide_integer units = draw_units(&random);
            units = units < 0 ? -units : units;
            gk_total_add(total.limbs, 1, ldexp((double)units, low));
            expected += units;
            if (term == 20) {
                gk_total_carry(total.limbs, 1);
            }
        }
        gk_test_context("units of 2^%d", low);
        GK_CHECK_NEAR(gk_total_value(total), ldexp((double)expected, low), 0);
    }
}

static void a_total_beyond_float64_is_not_finite(void) {
    gk_total total = {{0}};
    GK_CHECK_NEAR(gk_total_value(total), 0, 0);
    gk_total_add(total.limbs, 1, DBL_MAX);
    GK_CHECK_NEAR(gk_total_value(total), DBL_MAX, 0);
    gk_total_add(total.limbs, 1, DBL_MAX);
    GK_CHECK(!isfinite(gk_total_value(total)));
}

int main(void) {
    GK_RUN(powers_of_two_cover_every_exponent);
    GK_RUN(sums_equal_integer_arithmetic);
    GK_RUN(terms_can_be_taken_back_in_any_order);
    GK_RUN(a_sentinel_costs_other_terms_no_digits);
    GK_RUN(limbs_hold_the_most_terms_of_the_greatest_size);
    GK_RUN(the_mean_of_equal_values_is_that_value);
    GK_RUN(totals_equal_integer_arithmetic);
    GK_RUN(a_total_beyond_float64_is_not_finite);
    return gk_test_finish();
}
