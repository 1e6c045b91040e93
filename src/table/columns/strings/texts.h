// A column of short strings, stored end to end.
#ifndef GK_TABLE_COLUMNS_STRINGS_TEXTS_H
#define GK_TABLE_COLUMNS_STRINGS_TEXTS_H

#include "runtime/region.h"

#include <stddef.h>

// A zeroed struct is an empty column.
typedef struct {
    char *bytes;    // each string ends in a NUL
    size_t *starts; // count + 1 offsets into `bytes`
    size_t count;
    size_t byte_capacity;
    size_t start_capacity;
    gk_region large_bytes;
    gk_region large_starts;
} gk_texts;

static inline const char *gk_texts_at(const gk_texts *texts, size_t index) {
    return texts->bytes + texts->starts[index];
}

// The same, for code that reads at random (see gk_will_touch).
static inline const char *gk_texts_look_up(const gk_texts *texts, size_t index) {
    if (texts->large_starts.paged) {
        gk_will_touch(texts->starts + index);
    }
    if (texts->large_bytes.paged) {
        gk_will_touch(gk_texts_at(texts, index));
    }
    return gk_texts_at(texts, index);
}

static inline size_t gk_texts_length(const gk_texts *texts, size_t index) {
    return texts->starts[index + 1] - texts->starts[index] - 1;
}

void gk_texts_add(gk_texts *texts, const char *text, size_t length);
void gk_texts_add_range(gk_texts *texts, const gk_texts *from, size_t first, size_t count);
void gk_texts_release(gk_texts *texts);

// Every rank's texts, in the order of the ranks. `join` is one of the two in rows/spread.h, and
// decides which ranks get the result.
gk_texts gk_texts_joined(const gk_texts *own,
                         void *(*join)(const void *own, size_t count, size_t size, size_t *total));

#endif
