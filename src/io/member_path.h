// FILE:NAME, the path of one member of a file that holds several. A file that has the whole path
// for its name comes first.
#ifndef GK_IO_MEMBER_PATH_H
#define GK_IO_MEMBER_PATH_H

#include <sys/stat.h>

// Returns FILE as a new string, and points `member` at NAME. For any other path, returns a copy of
// it and sets `member` to NULL.
char *gk_split_member(const char *path, const char **member);

// stat(2), of the file that the path is or that it is a member of.
int gk_stat_input(const char *path, struct stat *status);

#endif
