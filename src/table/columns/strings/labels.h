// When two labels, or two categories, are the same. Training, voting, scoring and evaluating all
// ask here.
//
// They are if they differ only in outer spaces, in Unicode's normal form, or in the guard that gk
// puts before a formula; or if they spell one whole number, as 1, +1, 1.0 and 1e0 do. Anything else
// is text, so the codes 042 and 42 differ, and so do 1.1 and 1.10.
#ifndef GK_TABLE_COLUMNS_STRINGS_LABELS_H
#define GK_TABLE_COLUMNS_STRINGS_LABELS_H

#include "io/buffer.h"
#include "table/columns/names.h"
#include "table/columns/strings/symbols.h"

// Replaces the buffer's text with a key, which two labels share exactly if they are the same.
void gk_label_key(gk_buffer *key, const char *text, size_t length);

bool gk_same_label(const char *a, const char *b);

// Whether the label is a finite number, whole or not.
bool gk_label_value(const char *text, size_t length, double *value);

// Fails, naming --encoding, if some of the labels are UTF-8 and some are in another encoding: their
// bytes cannot show which are the same. Call it with each, on a struct that starts as zeros.
typedef struct {
    const char *utf8;
    const char *other;
} gk_label_charsets;

void gk_require_one_charset(gk_label_charsets *seen, const char *label);

typedef struct {
    gk_symbols keys;
    size_t *name_of_key; // GK_AMBIGUOUS where several names have the key
} gk_label_lookup;

enum { GK_LABEL_LOOKUPS = 4 };

// Finds labels among known names, such as a model's classes.
typedef struct {
    const char *const *names; // not copied
    size_t count;
    gk_label_charsets charsets;
    gk_label_lookup lookups[GK_LABEL_LOOKUPS]; // from the strictest match to the loosest
} gk_label_index;

gk_label_index gk_label_index_of(const char *const *names, size_t count);
void gk_label_index_release(gk_label_index *index);

// As a last resort, lets 042 find 42 and 1.10 find 1.1, if all the names are numbers. Models of
// format 1 were trained with such spellings as one class.
void gk_label_index_match_by_value(gk_label_index *index);

// The name that is spelt like the label; else the one that is the same label; else the only one
// that is the same but for case; else GK_NONE. Any thread may call it.
size_t gk_label_index_find(const gk_label_index *index, const char *text, size_t length);

#endif
