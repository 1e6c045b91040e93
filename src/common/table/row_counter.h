// Notices a feature that only numbers the rows, and would swamp or mislead the real ones.
#ifndef GK_COMMON_TABLE_ROW_COUNTER_H
#define GK_COMMON_TABLE_ROW_COUNTER_H

#include "common/table/input.h"
#include "common/table/plan.h"
#include "common/table/sample.h"

void gk_warn_of_row_counter(const gk_input *input, const gk_sample *sample, const gk_plan *plan);

#endif
