// Reads the rows of a binary array into a table.
#ifndef GK_TABLE_ARRAY_ARRAY_READER_H
#define GK_TABLE_ARRAY_ARRAY_READER_H

#include "table/storage.h"

// Reads the header and names the columns.
void gk_begin_array(gk_input *input, gk_format format, size_t width);

void gk_read_all_array(gk_table_storage *storage, gk_input *input);

// Waits for one row, and adds it and those that have arrived with it. False at the end of the file.
bool gk_read_array_batch(gk_table_storage *storage, gk_input *input, size_t max_rows);

#endif
