// Files that disappear if the process fails or is killed before they are finished.
#ifndef GK_COMMON_TEMPORARY_H
#define GK_COMMON_TEMPORARY_H

#include "common/portable.h"

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

GK_BEGIN_C

// Must stay at one address from its creation until it is renamed or removed.
typedef struct gk_temporary {
    char path[PATH_MAX];
    struct gk_temporary *next;
} gk_temporary;

// Creates a hidden file in the directory of `neighbour`. Returns its descriptor, or -1 and errno.
int gk_temporary_create(gk_temporary *file, const char *neighbour, mode_t mode);

// Gives the file its lasting name. On failure it sets errno, and the file is still temporary.
bool gk_temporary_rename(gk_temporary *file, const char *path);

void gk_temporary_remove(gk_temporary *file);

// For a process that is about to end: it blocks this thread's signals, and other threads wait for
// ever in the functions above. Safe in a signal handler.
void gk_temporary_remove_all(void);

// Removes them all, then lets the signal end the process as it would by default.
GK_NORETURN void gk_die_by_signal(int signal_number);

GK_END_C

#endif
