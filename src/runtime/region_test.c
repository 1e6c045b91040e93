#include "runtime/region.h"
#include "testing/testing.h"

static void allocate_big_bytes(void *count) {
    gk_free_big(gk_alloc_big(*(const size_t *)count, 1));
}

static void impossible_sizes_are_exit_5(void) {
    size_t counts[] = {SIZE_MAX / 2, SIZE_MAX - 1};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        gk_test_outcome outcome = gk_test_in_child(allocate_big_bytes, &counts[i]);
        GK_CHECK_EQUAL(outcome.status, 5);
        GK_CHECK(strstr(outcome.errors, "out of memory") != NULL);
    }
}

static void big_memory_is_zeroed_and_aligned(void) {
    const size_t huge_page = 2 << 20;
    const size_t sizes[] = {0, 1, 4096, 4097, huge_page - 1, huge_page, 3 * huge_page + 1};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        unsigned char *bytes = gk_alloc_big(sizes[i], 1);
        GK_CHECK_EQUAL((uintptr_t)bytes % (sizes[i] >= huge_page ? huge_page : 4096), 0);
        size_t zeros = 0;
        for (size_t at = 0; at < sizes[i]; at++) {
            zeros += bytes[at]++ == 0;
        }
        GK_CHECK_EQUAL(zeros, sizes[i]);
        gk_free_big(bytes);
    }
}

int main(void) {
    GK_RUN(impossible_sizes_are_exit_5);
    GK_RUN(big_memory_is_zeroed_and_aligned);
    return gk_test_finish();
}
