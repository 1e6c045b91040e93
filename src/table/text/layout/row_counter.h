// Notices a feature that only numbers the rows, and would swamp or mislead the real ones.
#ifndef GK_TABLE_TEXT_LAYOUT_ROW_COUNTER_H
#define GK_TABLE_TEXT_LAYOUT_ROW_COUNTER_H

#include "table/columns/plan.h"
#include "table/text/layout/sample.h"
#include "table/text/text_input.h"

void gk_warn_of_row_counter(const gk_input *input, const gk_sample *sample, const gk_plan *plan);

#endif
