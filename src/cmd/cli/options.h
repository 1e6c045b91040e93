// Parses the command line: the shared flags, each tool's own, --help and --version.
#ifndef GK_CMD_CLI_OPTIONS_H
#define GK_CMD_CLI_OPTIONS_H

#include "cmd/cli/tool.h"
#include "common/error.h"

// The first thing that a tool does. It sets up messages, signals, the thread count and the progress
// bar, passes the tool's own flags to take_flag with `context`, and checks that --output,
// --report and --plot can be written. It does not return from a usage error, --help or --version.
gk_options gk_parse_options(const gk_tool *tool, void *context, int argc, char **argv);

// The last thing that a tool does. It puts held outputs in place and exits without freeing
// anything, since tearing down CUDA and gigabytes of rows would only delay the exit.
GK_NORETURN void gk_end_tool(gk_exit status);

bool gk_reads_standard_input(const gk_options *options);

// Exit 2 unless --threshold is from 0 to 1. Only one that is for gk-eval's --score need not be.
void gk_require_probability_threshold(const gk_options *options);

typedef struct {
    double bytes;   // in the regular files
    bool may_pause; // some are not regular
} gk_input_survey;

// Looks at the input files before any is read, so that a misspelt name fails at once and their size
// can decide whether to start CUDA.
gk_input_survey gk_survey_input(const gk_options *options);

#endif
