// Reads the rows of delimited text into a table.
#ifndef GK_TABLE_TEXT_TEXT_READER_H
#define GK_TABLE_TEXT_TEXT_READER_H

#include "table/storage.h"

void gk_read_all_text(gk_table_storage *storage, gk_input *input);

// Waits for one row, and adds it and those that have arrived with it. False at the end of the file.
bool gk_read_text_batch(gk_table_storage *storage, gk_input *input, size_t max_rows);

#endif
