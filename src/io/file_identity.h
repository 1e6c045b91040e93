// What two results of stat() say about each other.
#ifndef GK_IO_FILE_IDENTITY_H
#define GK_IO_FILE_IDENTITY_H

#include <stdbool.h>
#include <sys/stat.h>

static inline bool gk_is_same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

// For two looks at one regular file. Renaming or removing it, or changing its mode, does not count.
static inline bool gk_was_written_to(const struct stat *then, const struct stat *now) {
    return now->st_size != then->st_size || now->st_mtim.tv_sec != then->st_mtim.tv_sec ||
           now->st_mtim.tv_nsec != then->st_mtim.tv_nsec;
}

#endif
