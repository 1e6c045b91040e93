// Unicode's normal forms and letter case. Of bytes that are not UTF-8, only ASCII letters change.
#ifndef GK_TABLE_COLUMNS_STRINGS_FOLDING_H
#define GK_TABLE_COLUMNS_STRINGS_FOLDING_H

#include "io/buffer.h"

// Adds the text in normal form C, so that it does not matter whether an accent was typed as a
// character of its own.
void gk_add_normalised(gk_buffer *buffer, const char *text, size_t length);

// Adds the text in normal form KC and without its case, so that full-width letters match too.
void gk_add_folded(gk_buffer *buffer, const char *text, size_t length);

#endif
