// Interns strings: numbers the distinct ones from 0, in order of first appearance.
#ifndef GK_TABLE_COLUMNS_STRINGS_SYMBOLS_H
#define GK_TABLE_COLUMNS_STRINGS_SYMBOLS_H

#include "table/columns/strings/texts.h"

#include <stdint.h>

typedef uint32_t gk_symbol;
#define GK_NO_SYMBOL UINT32_MAX

// A zeroed struct is an empty table.
typedef struct {
    gk_texts texts; // by symbol
    gk_symbol *slots;
    size_t slot_count;
} gk_symbols;

gk_symbol gk_symbols_add(gk_symbols *symbols, const char *text, size_t length);

// GK_NO_SYMBOL if it was never added.
gk_symbol gk_symbols_find(const gk_symbols *symbols, const char *text, size_t length);

void gk_symbols_release(gk_symbols *symbols);

#endif
