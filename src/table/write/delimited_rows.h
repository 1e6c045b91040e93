// Formats rows as delimited text: the input's own records, or brief CSV, with result cells added.
#ifndef GK_TABLE_WRITE_DELIMITED_ROWS_H
#define GK_TABLE_WRITE_DELIMITED_ROWS_H

#include "table/write/write_back.h"

extern const gk_write_back gk_delimited_write_back;

// Brief output has the row's id, or else its number, in place of its cells.
void gk_add_brief_header(const gk_writing *writing, const char *id_name, gk_buffer *line);
void gk_add_brief_rows(const gk_writing *writing, size_t first_input_row, size_t end_input_row,
                       gk_buffer *lines);

#endif
