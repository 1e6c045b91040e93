// The sizes past which text is refused. LIMITS in gk-formats(5) states them.
#ifndef GK_TABLE_TEXT_TEXT_LIMITS_H
#define GK_TABLE_TEXT_TEXT_LIMITS_H

#include "common/error.h"

#include <stddef.h>

enum {
    GK_MOST_ROW_BYTES = 64 << 20, // with the line ending
    GK_MOST_COLUMNS = 1000000,
};

// `hint` ends the message.
GK_NORETURN void gk_refuse_long_row(const char *file, size_t line, const char *hint);

// For a table that is far larger than its text, for the reason that `why` gives.
size_t gk_most_dense_rows(size_t width);
void gk_limit_dense_size(const char *file, size_t rows, size_t width, const char *why);

// The most categories or classes that so many rows may have. Each costs time or memory for every
// row, so an id in their place would cost the square of the rows.
size_t gk_most_distinct_values(size_t rows);

#endif
