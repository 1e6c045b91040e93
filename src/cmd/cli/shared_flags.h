// The flags that mean the same in every tool. Tools reach them through cmd/cli/options.h.
#ifndef GK_CMD_CLI_SHARED_FLAGS_H
#define GK_CMD_CLI_SHARED_FLAGS_H

#include "cmd/cli/tool.h"

enum { GK_MAX_SHARED_FLAGS = 64, GK_KEY_MPI = GK_FIRST_LONG_KEY };

// Copies out the flags of these groups and those that every tool has, and returns how many.
size_t gk_list_shared_flags(unsigned groups, gk_flag *flags);

void gk_take_shared_flag(gk_options *options, int key, gk_argument argument);

// After the last flag: applies the defaults that depend on others, and refuses contradictions.
void gk_settle_shared_flags(gk_options *options, unsigned groups);

#endif
