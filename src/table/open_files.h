// Opens a reader's files one after another, and matches the options to their columns.
#ifndef GK_TABLE_OPEN_FILES_H
#define GK_TABLE_OPEN_FILES_H

#include "table/reader.h"

// Makes this rank's first file the current one, narrowed to this rank's piece of it.
void gk_go_to_share(gk_reader *reader);

// Opens the files that follow the current one, as far as its format reads files at once, and
// returns how many are then open.
size_t gk_open_files_ahead(gk_reader *reader);

// Closes the current file's source, and opens the next file of the share, if there is one.
void gk_open_next_input(gk_reader *reader);

#endif
