// A --labels file: one label on each line, or an array with one column.
#ifndef GK_TABLE_LABEL_FILE_H
#define GK_TABLE_LABEL_FILE_H

#include "table/reader.h"

// Keeps the labels numbered from `first` up to `end`, as far as there are any. Blank lines are
// empty labels, except those at the end of the file.
gk_label_file gk_read_label_file(const gk_reader *reader, size_t first, size_t end);

#endif
