// Bytes that grow at the end, with readable padding on both sides for the vector loads that parse
// them.
#ifndef GK_IO_BUFFER_H
#define GK_IO_BUFFER_H

#include "runtime/region.h"

#include <stddef.h>
#include <string.h>

enum { GK_BUFFER_PADDING = 32 };

// A zeroed struct is an empty buffer.
typedef struct {
    char *bytes;
    size_t length;
    size_t capacity;
    gk_region large;
} gk_buffer;

void gk_buffer_grow(gk_buffer *buffer, size_t room);
void gk_buffer_release(gk_buffer *buffer);

// Where `room` more bytes can be written. Add what was used to `length`.
static inline char *gk_buffer_room(gk_buffer *buffer, size_t room) {
    if (!buffer->bytes || room > buffer->capacity - buffer->length) {
        gk_buffer_grow(buffer, room);
    }
    return buffer->bytes + buffer->length;
}

static inline void gk_buffer_add(gk_buffer *buffer, const void *bytes, size_t length) {
    memcpy(gk_buffer_room(buffer, length), bytes, length);
    buffer->length += length;
}

static inline void gk_buffer_add_text(gk_buffer *buffer, const char *text) {
    gk_buffer_add(buffer, text, strlen(text));
}

static inline void gk_buffer_add_byte(gk_buffer *buffer, char byte) {
    *gk_buffer_room(buffer, 1) = byte;
    buffer->length++;
}

// The bytes as a C string.
static inline char *gk_buffer_text(gk_buffer *buffer) {
    *gk_buffer_room(buffer, 1) = '\0';
    return buffer->bytes;
}

#endif
