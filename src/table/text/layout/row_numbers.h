// Finds features that only number the rows. Such a column swamps the real features, and in rows
// that are sorted by class it gives the class away.
#ifndef GK_TABLE_TEXT_LAYOUT_ROW_NUMBERS_H
#define GK_TABLE_TEXT_LAYOUT_ROW_NUMBERS_H

#include "table/columns/plan.h"
#include "table/text/text_input.h"

// Takes them out of the plan's features, unless none would be left. The first becomes the id if
// there is no other.
void gk_set_row_numbers_aside(gk_plan *plan, const gk_input *first);

#endif
