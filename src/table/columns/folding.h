// One spelling for text that a reader would call the same but for its case.
#ifndef GK_TABLE_COLUMNS_FOLDING_H
#define GK_TABLE_COLUMNS_FOLDING_H

#include "io/buffer.h"

#include <stdint.h>

// The ASCII character for its full-width form, which East Asian keyboards type; else the same.
static inline uint32_t gk_narrowed(uint32_t character) {
    return character >= U'！' && character <= U'～' ? character - U'！' + '!' : character;
}

// Adds the text narrowed and in lower case, with accents apart from their letters, as macOS may
// store them. It knows the Latin, Greek and Cyrillic letters of European languages.
void gk_add_folded(gk_buffer *buffer, const char *text, size_t length);

#endif
