// The files that a table's operands stand for.
#ifndef GK_IO_FILE_LIST_H
#define GK_IO_FILE_LIST_H

#include <stddef.h>

// A zeroed struct is an empty list. It lasts as long as the process.
typedef struct {
    const char **paths;
    size_t count;
    size_t capacity;
} gk_file_list;

// Adds the data files of a folder or a glob, in natural order, each with any :MEMBER that follows
// it. Any other operand is added as it is, at the same address, whether or not it exists.
void gk_file_list_add(gk_file_list *list, const char *operand);

#endif
