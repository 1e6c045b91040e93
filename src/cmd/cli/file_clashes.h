// Keeps a command from destroying its own files, under whatever names they go by. Every clash is a
// usage error. In all of these an argument's `text` is NULL if the flag was not given.
#ifndef GK_CMD_CLI_FILE_CLASHES_H
#define GK_CMD_CLI_FILE_CLASHES_H

#include "cmd/cli/options.h"

// For each file that a tool will write: fails now if it cannot be written, or is the rows, their
// labels or another output. Only --output may replace the rows, and only if they are written back.
void gk_check_output_flag(const gk_options *options, gk_argument argument);

// The rest follow the last call of that.

// For each further file that a tool reads.
void gk_check_input_flag(gk_argument argument);

// The same for a starting point, which the flags in `successors`, ending in NULL, may replace.
void gk_check_start_flag(gk_argument argument, const char *const *successors);

// For when it turns out that the rows are not written back, so that --output may not replace them.
void gk_protect_rows(const gk_options *options);

// Calls that for a format whose rows never are.
void gk_protect_rows_unless_text(const gk_options *options, const gk_reader *reader);

#endif
