// Puts class names in order. If all are numbers they sort as numbers, and spellings of one number
// ("1", "1.0") are one class; otherwise they sort by bytes.
#ifndef GK_TABLE_COLUMNS_CLASSES_H
#define GK_TABLE_COLUMNS_CLASSES_H

#include "table/columns/symbols.h"

typedef struct {
    size_t count;
    const char **names;  // each class's shortest spelling; they point into the symbols
    uint32_t *of_symbol; // each symbol's class
} gk_classes;

gk_classes gk_classes_of(const gk_symbols *symbols);
void gk_classes_release(gk_classes *classes);

// Fails if so many rows have too many classes to train on.
void gk_limit_classes(const gk_classes *classes, size_t rows);

// Warns of the first two classes that differ only in case or spaces, if any do.
void gk_warn_of_lookalike_classes(const gk_classes *classes);

#endif
