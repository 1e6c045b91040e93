// Finds a title or comments above a table of delimited text.
#ifndef GK_TABLE_TEXT_LAYOUT_TITLE_H
#define GK_TABLE_TEXT_LAYOUT_TITLE_H

#include "table/text/layout/header.h"
#include "table/text/text_input.h"

// How many of the available bytes lie above the table; 0 unless that is clear. It consumes nothing,
// and in a stream it waits for nothing beyond the first data row.
size_t gk_title_length(const gk_input *input, gk_header_hints hints, bool streaming);

// For messages only: how many lines of the sample stand above a later row that looks like the
// header, though not plainly enough to skip them unasked. 0 if there is no such row.
size_t gk_lines_above_later_header(const gk_sample *sample, gk_dialect dialect);

#endif
