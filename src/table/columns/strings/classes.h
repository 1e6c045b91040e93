// Groups the spellings of labels into classes, by the rule of labels.h, and puts those in order: as
// numbers if all are numbers, and otherwise by bytes.
#ifndef GK_TABLE_COLUMNS_STRINGS_CLASSES_H
#define GK_TABLE_COLUMNS_STRINGS_CLASSES_H

#include "table/columns/strings/labels.h"

typedef struct {
    size_t count;
    const char **names;  // each class's shortest spelling; they point into the symbols
    uint32_t *of_symbol; // each symbol's class
} gk_classes;

gk_classes gk_classes_of(const gk_symbols *symbols);

// The same where some classes are known, as a model's are. A symbol that the index finds belongs to
// that class, which keeps its known name. Known classes that no symbol spells are left out.
gk_classes gk_classes_given(const gk_symbols *symbols, const gk_label_index *known);

void gk_classes_release(gk_classes *classes);

// Fails if so many rows have too many classes to train on.
void gk_limit_classes(const gk_classes *classes, size_t rows);

// Fails if the classes are hundreds of fractions, and so seem to be measurements.
void gk_refuse_measurements(const gk_classes *classes);

// Warns of the first two classes that differ only in case or spaces, if any do. The second function
// is for the categories of a column.
void gk_warn_of_lookalike_classes(const gk_classes *classes);
void gk_warn_of_lookalike_categories(const gk_classes *categories, const char *column);

#endif
