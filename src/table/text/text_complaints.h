// What to say of a cell or a row of delimited text that cannot be read: the likely cause, and the
// way out. The caller frees each result.
#ifndef GK_TABLE_TEXT_TEXT_COMPLAINTS_H
#define GK_TABLE_TEXT_TEXT_COMPLAINTS_H

#include "table/columns/plan.h"
#include "table/text/text_input.h"

// These end a message about text with an unclosed quote, or with rows of unequal length. They are
// not to be freed, and the second is empty unless the text shows a cause.
const char *gk_quote_hint(const char *text, size_t length);
const char *gk_ragged_hint(gk_dialect dialect, const char *text, size_t length);

// The whole message for a record that does not have the table's number of cells.
char *gk_ragged_complaint(const gk_input *input, size_t line, const char *record, const char *end);

// Takes a whole message, and adds to it where a title may have been mistaken for the table's start.
char *gk_with_title_hint(const gk_input *input, size_t line, char *complaint);

// Whether the record that holds this cell is the header again, as where files have been joined.
bool gk_row_repeats_header(const gk_input *input, size_t column, const gk_cell *cell,
                           const char *record, const char *end);
#define GK_REPEATED_HEADER                                                                         \
    "the header seems to be repeated, so name each file instead of joining them"

// These follow the cell's text in a message.
char *gk_text_problem(const gk_input *input, const gk_plan *plan, size_t line, size_t column,
                      const gk_cell *cell);
char *gk_mark_problem(gk_cell_value number);
char *gk_unit_problem(uint32_t known, bool has_schema);

#endif
