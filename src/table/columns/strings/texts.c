#include "table/columns/strings/texts.h"

#include "common/memory.h"
#include "runtime/region.h"

#include <string.h>

// Returns where the new bytes go.
static size_t make_room(gk_texts *texts, size_t strings, size_t bytes) {
    size_t used = texts->count > 0 ? texts->starts[texts->count] : 0;
    texts->bytes =
        gk_region_grow(&texts->large_bytes, texts->bytes, &texts->byte_capacity, used + bytes, 1);
    texts->starts = gk_region_grow(&texts->large_starts, texts->starts, &texts->start_capacity,
                                   texts->count + strings + 1, sizeof(size_t));
    texts->starts[0] = 0;
    return used;
}

void gk_texts_add(gk_texts *texts, const char *text, size_t length) {
    size_t start = make_room(texts, 1, length + 1);
    memcpy(texts->bytes + start, text, length);
    texts->bytes[start + length] = '\0';
    texts->starts[++texts->count] = start + length + 1;
}

void gk_texts_add_range(gk_texts *texts, const gk_texts *from, size_t first, size_t count) {
    if (count == 0) {
        return;
    }
    const size_t *starts = from->starts + first;
    size_t bytes = starts[count] - starts[0];
    size_t start = make_room(texts, count, bytes);
    memcpy(texts->bytes + start, from->bytes + starts[0], bytes);
    for (size_t i = 1; i <= count; i++) {
        texts->starts[texts->count + i] = start + (starts[i] - starts[0]);
    }
    texts->count += count;
}

void gk_texts_release(gk_texts *texts) {
    gk_region_free(&texts->large_bytes, texts->bytes);
    gk_region_free(&texts->large_starts, texts->starts);
    *texts = (gk_texts){0};
}

gk_texts gk_texts_joined(const gk_texts *own,
                         void *(*join)(const void *own, size_t count, size_t size, size_t *total)) {
    size_t *own_lengths = gk_alloc_big(own->count, sizeof *own_lengths);
    for (size_t at = 0; at < own->count; at++) {
        own_lengths[at] = gk_texts_length(own, at);
    }
    size_t count = 0;
    size_t byte_count = 0;
    size_t *lengths = join(own_lengths, own->count, sizeof *lengths, &count);
    char *bytes = join(own->bytes, own->count > 0 ? own->starts[own->count] : 0, 1, &byte_count);
    gk_texts joined = {0};
    for (size_t at = 0, start = 0; lengths && at < count; start += lengths[at++] + 1) {
        gk_texts_add(&joined, bytes + start, lengths[at]);
    }
    gk_free_big(bytes);
    gk_free_big(lengths);
    gk_free_big(own_lengths);
    return joined;
}
