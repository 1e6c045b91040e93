// Works out how a file of delimited text is laid out, and consumes everything before its rows.
#ifndef GK_TABLE_TEXT_LAYOUT_TEXT_LAYOUT_H
#define GK_TABLE_TEXT_LAYOUT_TEXT_LAYOUT_H

#include "table/reader.h"
#include "table/text/layout/header.h"
#include "table/text/text_input.h"

// What the flags say of the dialect. The line end is not yet set.
gk_dialect gk_given_dialect(const gk_read_options *options);

// Waits for the first line, to see how it ends.
void gk_detect_line_ending(gk_source *source, gk_dialect *dialect, char ending[3]);

// Settles all but the decimal mark, which depends on which columns are numbers, and returns the
// sample for gk_finish_text_layout.
gk_sample gk_begin_text_layout(gk_input *input, gk_header_hints hints, bool may_be_libsvm,
                               bool streaming);

// Needs the input's `columns`.
void gk_finish_text_layout(gk_reader *reader, gk_input *input, gk_sample *sample);

// Says once for a file that rows of empty cells are passed over, if one could have been a row of
// missing values, or the header.
void gk_note_empty_row(gk_input *input, const gk_read_options *options, size_t line,
                       bool may_be_header);

// Fails unless the input's source ended cleanly, with nothing left.
void gk_check_text_end(const gk_input *input);

#endif
