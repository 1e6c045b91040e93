// Finds features that only number the rows. Such a column swamps the real features, and in rows
// that are sorted by class it gives the class away.
#ifndef GK_TABLE_COLUMNS_ROW_NUMBERS_H
#define GK_TABLE_COLUMNS_ROW_NUMBERS_H

#include "table/columns/plan.h"
#include "table/input.h"

// Gives up to `most` of the first values of a field that is no list, without consuming them, and
// returns how many. Anything but a plain number is NaN. Fields are counted as in the file.
typedef size_t gk_peek_function(const gk_input *input, size_t field, double *values, size_t most);

// Takes them out of the plan's features, unless none would be left. The first becomes the id if
// there is no other.
void gk_set_row_numbers_aside(gk_plan *plan, const gk_input *first, gk_peek_function *peek);

#endif
