// Input files mapped read-only. A page that can no longer be read, because its file was cut or its
// disk failed, ends the process with exit 4 and the file's name. No descriptor is held.
#ifndef GK_IO_MAPPED_FILES_H
#define GK_IO_MAPPED_FILES_H

#include "io/source.h"

// Half of Linux's default limit on a process's mappings, which malloc and threads also need.
enum { GK_MOST_MAPPED_FILES = 32000 };

// A linked list, newest first. NULL is the empty list.
typedef struct gk_mapped_file gk_mapped_file;

// What a source has not yet consumed.
typedef struct {
    const char *bytes; // NULL if it is not a plain regular file, or the system will not map it
    size_t length;
    uint64_t offset; // in the file
} gk_mapped_rest;

// Adds the source's file to the list, and consumes nothing. Its name must outlive the list.
gk_mapped_rest gk_map_rest(gk_mapped_file **files, const gk_source *source);

// Fails with exit 4 if a file has been written to since it was opened. Reading raises no
// signal when a file was overwritten, or cut within its last page, so this must be checked.
void gk_check_mapped_files(const gk_mapped_file *files);

void gk_unmap_files(gk_mapped_file **files);

#endif
