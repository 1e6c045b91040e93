// Where rows lie that are not one dense matrix, such as those of several mapped files.
#ifndef GK_ROWS_ROW_PARTS_H
#define GK_ROWS_ROW_PARTS_H

#include "common/portable.h"

#include <stdbool.h>
#include <stddef.h>

GK_BEGIN_C

typedef struct {
    size_t first_row;
    size_t end_row;
    const char *values; // of its first row
} gk_row_part;

// Zero it, set `stride`, add the parts in order, and index them.
typedef struct {
    size_t stride; // in bytes, from a row to the next in its part
    gk_row_part *list;
    size_t count;
    size_t capacity;

    // For each bucket of 2^bucket_bits rows, the part that holds the first of them. Buckets far
    // outnumber parts, so a random row is nearly always in that part, whatever the parts' sizes.
    const gk_row_part **buckets;
    int bucket_bits;
} gk_row_parts;

// A run of the bytes that some parts' rows have as a dense matrix. Reading them from the file is
// quicker than through a mapping, each page of which must be entered in a table and taken out
// again.
typedef struct {
    const gk_row_parts *parts;
    size_t capacity; // of the whole matrix, at most; the same for each of its runs
    size_t start;    // in the matrix
    size_t length;

    // Reads whole values, from an offset in the run. Several threads call it at once. It returns
    // false if they cannot be read, or are not all finite.
    bool (*read)(void *context, size_t offset, size_t length, void *into);
    void *context;
} gk_stored_run;

void gk_row_parts_add(gk_row_parts *parts, const void *values, size_t rows);

// Needs at least one row. Call it again after adding more.
void gk_row_parts_index(gk_row_parts *parts);

void gk_row_parts_release(gk_row_parts *parts);

static inline const gk_row_part *gk_row_parts_find(const gk_row_parts *parts, size_t row) {
    const gk_row_part *part = parts->buckets[row >> parts->bucket_bits];
    while (row >= part->end_row) {
        part++;
    }
    return part;
}

static inline const void *gk_row_parts_address(const gk_row_parts *parts, size_t row) {
    const gk_row_part *part = gk_row_parts_find(parts, row);
    return part->values + (row - part->first_row) * parts->stride;
}

GK_END_C

#endif
