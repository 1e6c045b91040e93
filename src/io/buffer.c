#include "io/buffer.h"

#include "common/memory.h"

static char *allocation_of(const gk_buffer *buffer) {
    return buffer->bytes ? buffer->bytes - GK_BUFFER_PADDING : NULL;
}

void gk_buffer_grow(gk_buffer *buffer, size_t room) {
    size_t needed = gk_size_sum(buffer->length, room);
    size_t doubled = gk_size_product(buffer->capacity, 2);
    buffer->capacity = needed > doubled ? needed : doubled;
    size_t size = gk_size_sum(buffer->capacity, (size_t)2 * GK_BUFFER_PADDING);
    char *allocation = gk_region_resize(&buffer->large, allocation_of(buffer),
                                        GK_BUFFER_PADDING + buffer->length, size);
    memset(allocation, 0, GK_BUFFER_PADDING);
    buffer->bytes = allocation + GK_BUFFER_PADDING;
}

void gk_buffer_release(gk_buffer *buffer) {
    gk_region_free(&buffer->large, allocation_of(buffer));
    *buffer = (gk_buffer){0};
}
