// --categorical auto: finds the features that hold text.
#ifndef GK_TABLE_TEXT_LAYOUT_TEXT_COLUMNS_H
#define GK_TABLE_TEXT_LAYOUT_TEXT_COLUMNS_H

#include "table/columns/plan.h"
#include "table/text/text_input.h"

// Makes a categorical feature of each that has more words than numbers in the sample. Fails if one
// has so many different values that it seems to be an id, free text or a quantity.
void gk_take_text_columns_as_categories(gk_plan *plan, const gk_input *first);

#endif
