#include "common/memory.h"
#include "testing/testing.h"

static void allocate_doubles(void *count) {
    free(gk_alloc(*(const size_t *)count, sizeof(double)));
}

static void an_impossible_size_is_exit_5(void) {
    size_t count = SIZE_MAX / sizeof(double) + 2; // wraps to 8 bytes
    gk_test_outcome outcome = gk_test_in_child(allocate_doubles, &count);
    GK_CHECK_EQUAL(outcome.status, 5);
    GK_CHECK(strstr(outcome.errors, "out of memory") != NULL);
}

static void a_growing_array_keeps_its_items(void) {
    size_t *items = NULL;
    size_t capacity = 0;
    for (size_t i = 0; i < 1000; i++) {
        items = gk_grow(items, &capacity, i + 1, sizeof *items);
        items[i] = i;
        GK_CHECK(capacity > i && items[i / 2] == i / 2);
    }
    free(items);
}

int main(void) {
    GK_RUN(an_impossible_size_is_exit_5);
    GK_RUN(a_growing_array_keeps_its_items);
    return gk_test_finish();
}
