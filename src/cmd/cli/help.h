// What --help and --version print.
#ifndef GK_CMD_CLI_HELP_H
#define GK_CMD_CLI_HELP_H

#include "cmd/cli/tool.h"

void gk_print_help(const gk_tool *tool, const gk_flag *flags, size_t count);
void gk_print_version(const gk_tool *tool);

#endif
