// Keeps a command from destroying its own files, under whatever names they go by. Every clash is a
// usage error. In all of these an argument's `text` is NULL if the flag was not given.
#ifndef GK_CMD_CLI_FILE_CLASHES_H
#define GK_CMD_CLI_FILE_CLASHES_H

#include "cmd/cli/tool.h"

// For each file that a tool will write: fails now if it cannot be written, or is the rows, their
// labels or another output. Only --output may replace the rows: the first file of them, if they are
// written back. Check it first.
void gk_check_output_flag(const gk_options *options, gk_argument argument);

// Call the following only after every output has been checked.

// Whether --output is the first file of rows.
bool gk_output_replaces_rows(const gk_options *options);

// For each further file that a tool reads.
void gk_check_input_flag(gk_argument argument);

// The same for a starting point, which the flags in `successors`, ending in NULL, may replace.
void gk_check_start_flag(gk_argument argument, const char *const *successors);

// Refuses an --output that would replace the input. Call it once it is known that the output will
// not hold the input's rows.
void gk_protect_rows(const gk_options *options);

// Calls gk_protect_rows unless the output will be the input's rows, in their own format.
void gk_protect_unwritten_rows(const gk_options *options, const gk_reader *reader);

#endif
