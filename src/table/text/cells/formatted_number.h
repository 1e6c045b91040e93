// Numbers as a spreadsheet shows them: $1,234.50, 1 234,5 €, 12.5%, ($3) and the minus sign U+2212.
#ifndef GK_TABLE_TEXT_CELLS_FORMATTED_NUMBER_H
#define GK_TABLE_TEXT_CELLS_FORMATTED_NUMBER_H

#include "table/text/cells/cell_value.h"

#include <stddef.h>

// Whether the text is such a number. It rounds once, as its plain
// spelling would.
bool gk_parse_formatted_number(const char *text, size_t length, gk_cell_value *number);

// What a number that is `like_a_group` comes to if its mark separates thousands.
double gk_value_as_thousands(gk_cell_value number);

#endif
