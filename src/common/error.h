// Errors, warnings and exit codes. Every message goes to standard error behind the tool's name.
#ifndef GK_COMMON_ERROR_H
#define GK_COMMON_ERROR_H

#include "common/portable.h"

GK_BEGIN_C

typedef enum {
    GK_EXIT_OK = 0,
    GK_EXIT_GATE = 1,
    GK_EXIT_USAGE = 2,
    GK_EXIT_DATA = 3,
    GK_EXIT_IO = 4,
    GK_EXIT_DEVICE = 5, // the GPU, memory or --verify
    GK_EXIT_NOT_CONVERGED = 6,
} gk_exit;

// Prints the message, removes unfinished output files and ends the process. Any thread may call it.
GK_NORETURN GK_PRINTF(2) void gk_fail(gk_exit status, const char *format, ...);

// Prints a warning, unless --quiet was given.
GK_PRINTF(1) void gk_warn(const char *format, ...);

GK_END_C

#endif
