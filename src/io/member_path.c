#include "io/member_path.h"

#include "common/memory.h"

#include <stdlib.h>
#include <string.h>

char *gk_split_member(const char *path, const char **member) {
    struct stat status;
    char *file = gk_copy_text(path);
    // Both FILE and NAME may have colons of their own.
    for (char *colon; (colon = strrchr(file, ':')) && lstat(file, &status) != 0;) {
        *colon = '\0';
        if (stat(file, &status) == 0 && S_ISREG(status.st_mode)) {
            *member = path + (colon + 1 - file);
            return file;
        }
    }
    *member = NULL;
    return memcpy(file, path, strlen(path) + 1);
}

int gk_stat_input(const char *path, struct stat *status) {
    const char *member = NULL;
    char *file = gk_split_member(path, &member);
    int result = stat(file, status);
    free(file);
    return result;
}
