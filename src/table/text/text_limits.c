#include "table/text/text_limits.h"

#include "common/sizes.h"

#include <stdint.h>

enum { DENSE_VALUE_BITS = 33, DISTINCT_IN_ANY_TABLE = 10000, MOST_DISTINCT = 100000 };

void gk_refuse_long_row(const char *file, size_t line, const char *hint) {
    gk_fail(GK_EXIT_DATA, "%s:%zu: the row is longer than the limit of %d MiB%s", file, line,
            GK_MOST_ROW_BYTES >> 20, hint);
}

size_t gk_most_dense_rows(size_t width) {
    return width > 0 ? ((size_t)1 << DENSE_VALUE_BITS) / width : SIZE_MAX;
}

void gk_limit_dense_size(const char *file, size_t rows, size_t width, const char *why) {
    if (rows > gk_most_dense_rows(width)) {
        gk_fail(
            GK_EXIT_DATA,
            "%s: %zu rows of %zu columns would take %.0f GiB, above the limit of 2^%d values; %s",
            file, rows, width, (double)rows * (double)width * sizeof(double) / 0x1p30,
            DENSE_VALUE_BITS, why);
    }
}

size_t gk_most_distinct_values(size_t rows) {
    return rows / 2 < DISTINCT_IN_ANY_TABLE ? DISTINCT_IN_ANY_TABLE
                                            : gk_least(rows / 2, MOST_DISTINCT);
}
