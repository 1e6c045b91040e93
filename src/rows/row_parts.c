#include "rows/row_parts.h"

#include "common/memory.h"

#include <stdlib.h>

enum { MOST_BUCKETS_PER_PART = 16 };

static size_t row_count(const gk_row_parts *parts) {
    return parts->count > 0 ? parts->list[parts->count - 1].end_row : 0;
}

void gk_row_parts_add(gk_row_parts *parts, const void *values, size_t rows) {
    size_t first_row = row_count(parts);
    parts->list = gk_grow(parts->list, &parts->capacity, parts->count + 1, sizeof *parts->list);
    parts->list[parts->count++] = (gk_row_part){first_row, first_row + rows, values};
}

void gk_row_parts_index(gk_row_parts *parts) {
    size_t last_row = row_count(parts) - 1;
    parts->bucket_bits = 0;
    while (last_row >> parts->bucket_bits > parts->count * MOST_BUCKETS_PER_PART) {
        parts->bucket_bits++;
    }
    size_t bucket_count = (last_row >> parts->bucket_bits) + 1;
    parts->buckets = gk_resize(parts->buckets, bucket_count, sizeof(void *));
    const gk_row_part *part = parts->list;
    for (size_t bucket = 0; bucket < bucket_count; bucket++) {
        while (bucket << parts->bucket_bits >= part->end_row) {
            part++;
        }
        parts->buckets[bucket] = part;
    }
}

void gk_row_parts_release(gk_row_parts *parts) {
    free(parts->list);
    free(parts->buckets);
    *parts = (gk_row_parts){0};
}
