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
        check_finding(GK_FLOAT64, 0x1.fffffffffffffp1023, bad[at]);
    }
}

int main(void) {
    GK_RUN(values_come_back_as_they_were_stored);
    GK_RUN(a_value_that_is_not_finite_is_found_in_any_place);
    return gk_test_finish();
}
