// Files that disappear if the process fails or is killed before they are finished. Where the system
// allows it they have no name until then, so that not even SIGKILL leaves them behind.
#ifndef GK_RUNTIME_TEMPORARY_H
#define GK_RUNTIME_TEMPORARY_H

#include "common/portable.h"

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

GK_BEGIN_C

// Must stay at one address from its creation until it is placed or removed.
typedef struct gk_temporary {
    int descriptor;
    const char *destination;
    char path[PATH_MAX]; // empty while it has no name
    struct gk_temporary *next_named;
    // What became of the file at the destination, once this one has moved there.
    enum { GK_NO_OLD_FILE, GK_OLD_FILE_AT_PATH, GK_OLD_FILE_GONE, GK_OLD_FILE_SETTLED } old;
} gk_temporary;

// Creates a file in the directory of `destination`, which is not copied. On failure it sets errno.
bool gk_temporary_create(gk_temporary *file, const char *destination, mode_t mode);

// Closes the files and moves each to its destination; a signal waits until all have moved. Returns
// `count`, or the position of one that failed, with errno set. Those that had moved are then
// moved back, and `old` shows any that could not be. Every file gets its directory entry before any
// moves, so that a full disk replaces none even on a file system that cannot exchange two names.
size_t gk_temporary_place(gk_temporary *const *files, size_t count);

void gk_temporary_remove(gk_temporary *file);

// Opens a new file that will never have a name, to read and write. On failure it sets errno.
int gk_nameless_file(const char *directory);

// Has gk_fail, and the signals that would end the process, remove unfinished files first. Creating
// a file calls it too.
void gk_catch_fatal_signals(void);

// Removes all unfinished files, then lets the signal end the process as it would by default.
GK_NORETURN void gk_die_by_signal(int signal_number);

GK_END_C

#endif
