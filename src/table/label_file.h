// The files of --labels and --ids: a text on each line, or an array with one column. Blank lines
// are empty texts, except those at the end of the file.
#ifndef GK_TABLE_LABEL_FILE_H
#define GK_TABLE_LABEL_FILE_H

#include "table/reader.h"

// Call it once the first of the table's files is open.
void gk_open_label_files(gk_reader *reader);

// Gives their texts to the storage's rows, which are the table's from `first_row` on.
void gk_take_label_files(gk_reader *reader, gk_table_storage *storage, size_t first_row);

// At the end of a stream: fails if one has more texts than there were rows.
void gk_finish_label_files(const gk_reader *reader);

#endif
