// Character encodings. UTF-16 becomes UTF-8 on the way in and is restored on the way out. Other
// bytes pass through as they are; a cell that is not UTF-8 is taken to be Windows-1252.
#ifndef GK_IO_ENCODING_H
#define GK_IO_ENCODING_H

#include "io/buffer.h"
#include "io/source.h"

#include <stdint.h>

typedef enum { GK_UTF8, GK_LEGACY_8_BIT, GK_UTF16_LITTLE, GK_UTF16_BIG } gk_encoding;

static inline bool gk_is_utf16(gk_encoding encoding) {
    return encoding == GK_UTF16_LITTLE || encoding == GK_UTF16_BIG;
}

// A source of 8-bit text with no byte-order mark, which takes `source` over or is `source`.
gk_source *gk_decoded(gk_source *source, gk_encoding *encoding, bool *has_mark);

bool gk_is_utf8(const char *text, size_t length);

// Reads the first character of some text, as UTF-8 or failing that Windows-1252. Returns its bytes.
size_t gk_decode_character(const char *text, size_t length, uint32_t *character);

// A tab, or a space that is plain, no-break or thin.
static inline bool gk_is_space_character(uint32_t character) {
    return character == ' ' || character == '\t' || character == 0xA0 || character == 0x2009 ||
           character == 0x202F;
}

void gk_add_character(gk_buffer *buffer, uint32_t character);

// Each accepts UTF-8 or Windows-1252.
void gk_add_as_utf8(gk_buffer *buffer, const char *text, size_t length);
void gk_add_as_utf16(gk_buffer *buffer, const char *text, size_t length, gk_encoding encoding);

// Text that Windows-1252 cannot hold is added unchanged.
void gk_add_as_legacy(gk_buffer *buffer, const char *text, size_t length);

#endif
