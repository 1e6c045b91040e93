// A --labels file: one label on each line, or an array with one column.
#ifndef GK_COMMON_TABLE_LABEL_FILE_H
#define GK_COMMON_TABLE_LABEL_FILE_H

#include "common/table/texts.h"

// Blank lines are empty labels, except those at the end of the file.
gk_texts gk_read_label_file(const char *path);

#endif
