// The files of --ref.
#ifndef GK_CMD_KNN_REFERENCE_FILES_H
#define GK_CMD_KNN_REFERENCE_FILES_H

#include "cmd/cli/tool.h"
#include "io/file_list.h"

typedef struct {
    gk_file_list files;
    char **words; // the command line, while getopt is reading it

    // A --ref, and a numbered sibling of it that was the next word: the shell may have expanded a
    // glob, and left all but its first file to be taken for queries.
    const char *before_sibling;
    const char *sibling;
} gk_reference_files;

// Call it when getopt has just returned the flag.
void gk_take_reference(gk_reference_files *reference, gk_argument argument);

// Refuses what looks like an expanded glob, and an output that is one of the files.
void gk_check_reference_files(const gk_reference_files *reference, const gk_options *shared);

#endif
