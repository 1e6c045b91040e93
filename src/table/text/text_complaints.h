// What to say of a cell or a row of delimited text that cannot be read: the likely cause, and the
// way out. The caller frees each result.
#ifndef GK_TABLE_TEXT_TEXT_COMPLAINTS_H
#define GK_TABLE_TEXT_TEXT_COMPLAINTS_H

#include "table/columns/plan.h"
#include "table/text/text_input.h"

// The whole message for a row of `cells`, which is not the table's number.
char *gk_ragged_complaint(const gk_input *input, size_t line, size_t cells);

// Takes a whole message, and adds to it where a title may have been mistaken for the table's start.
char *gk_with_title_hint(const gk_input *input, size_t line, char *complaint);

// These follow the cell's text in a message.
char *gk_text_problem(const gk_input *input, const gk_plan *plan, size_t line, size_t column,
                      const gk_cell *cell);
char *gk_mark_problem(gk_cell_value number);
char *gk_unit_problem(uint32_t known);

#endif
