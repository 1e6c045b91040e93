// What a cell of delimited text holds: a number and how it was written, a missing value, or text.
#ifndef GK_TABLE_TEXT_CELLS_CELL_VALUE_H
#define GK_TABLE_TEXT_CELLS_CELL_VALUE_H

#include <stdbool.h>
#include <stdint.h>

typedef enum { GK_CELL_NUMBER, GK_CELL_MISSING, GK_CELL_TEXT } gk_cell_kind;

typedef struct {
    gk_cell_kind kind;
    double value;      // may be infinite
    char mark;         // the decimal mark, '.' or ',', that a number has or its groups imply; or 0
    bool like_a_group; // that mark could instead separate thousands, as in 1,234 and 1.234
    bool grouped;      // its thousands are separated beyond doubt
    bool is_boolean;   // it was written as true or false
    uint32_t unit;     // '%' or a currency sign, as a code point; or 0
} gk_cell_value;

#endif
