// What the path of an output leads to, and whether it can be written.
#ifndef GK_IO_OUTPUT_TARGET_H
#define GK_IO_OUTPUT_TARGET_H

#include "common/error.h"

#include <stdbool.h>
#include <sys/stat.h>

GK_BEGIN_C

// Whether the path means standard output: NULL or "-".
bool gk_output_is_standard(const char *path);

// The canonical name of the file that the path would replace, to be freed; NULL for a stream or a
// device.
char *gk_output_destination(const char *path);

// Whether two of those are one entry, even of a directory that is mounted in two places.
bool gk_same_destination(const char *a, const char *b);

// Describes what the path would replace or write into. False if nothing is there yet.
bool gk_output_status(const char *path, struct stat *status);

// Whether the path means a descriptor that the process was given, as "-" and /dev/fd/3 do.
bool gk_output_is_stream(const char *path);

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

GK_END_C

#endif
