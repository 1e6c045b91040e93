// Character encodings. Text is bytes, which pass through as they are, unless --encoding or a
// byte-order mark names an encoding. Then iconv makes it UTF-8 on the way in, and restores it on
// the way out.
#ifndef GK_IO_ENCODING_H
#define GK_IO_ENCODING_H

#include "io/buffer.h"
#include "io/source.h"

#include <stdint.h>

typedef struct {
    const char *name; // as iconv knows it; NULL where bytes pass through
    bool has_mark;    // the text began with a byte-order mark
} gk_encoding;

bool gk_encoding_is_known(const char *name);

// A source of the text as UTF-8, or as it is, without any byte-order mark. It takes `source` over
// or is `source`. A mark outranks `name`, which may be NULL. `found` may be NULL too.
gk_source *gk_decoded(gk_source *source, const char *name, gk_encoding *found);

// Adds UTF-8 text in the named encoding. A character that this lacks is exit 3.
void gk_add_encoded(gk_buffer *buffer, const char *text, size_t length, const char *name);

// Adds a code point as UTF-8.
void gk_add_character(gk_buffer *buffer, uint32_t character);

// To end a message about text that was not understood: names --encoding if the text is not UTF-8,
// and is otherwise empty.
const char *gk_encoding_hint(const char *text, size_t length);

#endif
