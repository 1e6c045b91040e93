// Asking for rows ahead of their use.
#ifndef GK_ROWS_PREFETCH_H
#define GK_ROWS_PREFETCH_H

#include "common/sizes.h"
#include "rows/rows.h"

// Only the start of a long stretch, after which the processor sees the pattern.
static inline void gk_prefetch(const void *start, size_t bytes) {
    enum { CACHE_LINE = 64, MOST_BYTES = 1536 };
    for (size_t at = 0; at < gk_least(bytes, MOST_BYTES); at += CACHE_LINE) {
        __builtin_prefetch((const char *)start + at, 0, 2);
    }
}

static inline void gk_prefetch_row(const gk_rows *rows, size_t row) {
    gk_prefetch(gk_rows_stored(rows, row), rows->width * gk_value_size(rows->type));
}

#endif
