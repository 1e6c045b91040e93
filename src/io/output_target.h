// What the path of an output leads to, and whether it can be written. Only output.c needs this.
#ifndef GK_IO_OUTPUT_TARGET_H
#define GK_IO_OUTPUT_TARGET_H

#include "common/error.h"

#include <sys/stat.h>

typedef struct {
    enum { GK_TO_STREAM, GK_TO_DEVICE, GK_TO_NOWHERE, GK_TO_NEW_FILE, GK_TO_OLD_FILE } kind;
    int stream;
    struct stat status;
} gk_target;

// Ends the process if the path cannot be written.
gk_target gk_find_target(const char *path);

// Ends the process for a file that could be written in place, but over which the rename would fail
// after all the work.
void gk_check_replaceable(const char *path, const struct stat *status);

// Unlike realpath, this follows a link to a file that does not exist yet. Free the result.
char *gk_follow_links(const char *path);

// For messages.
const char *gk_output_name(const char *path);

GK_NORETURN void gk_fail_to_write(const char *name, int error);

#endif
