// Refuses a run whose flags do not fit the way that it was started. Each is a usage error.
#ifndef GK_CMD_CLI_LAUNCH_H
#define GK_CMD_CLI_LAUNCH_H

#include "cmd/cli/tool.h"

// Refuses processes without --mpi that would each write their whole result to the launcher.
void gk_check_launch(const gk_options *options, const gk_tool *tool);

// Refuses a stream as an output under --mpi, since a launcher does not report a failed write.
void gk_check_output_of_ranks(gk_argument output);

#endif
