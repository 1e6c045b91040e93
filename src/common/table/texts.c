#include "common/table/texts.h"

#include "common/memory.h"

#include <stdlib.h>
#include <string.h>

// Returns where the new bytes go.
static size_t make_room(gk_texts *texts, size_t strings, size_t bytes) {
    size_t used = texts->count > 0 ? texts->starts[texts->count] : 0;
    texts->bytes = gk_grow(texts->bytes, &texts->byte_capacity, used + bytes, 1);
    texts->starts =
        gk_grow(texts->starts, &texts->start_capacity, texts->count + strings + 1, sizeof(size_t));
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
    free(texts->bytes);
    free(texts->starts);
    *texts = (gk_texts){0};
}
