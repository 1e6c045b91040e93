// For test programs that need files.
#ifndef GK_TESTING_FILES_H
#define GK_TESTING_FILES_H

#include "testing/testing.h"

#include <dirent.h>
#include <ftw.h>
#include <limits.h>
#include <sys/stat.h>

static struct {
    char home[PATH_MAX];
    char path[PATH_MAX];
} gk_test_scratch;

// Moves into a new, empty directory.
static inline void gk_test_enter_scratch(void) {
    const char *parent = getenv("TMPDIR");
    snprintf(gk_test_scratch.path, PATH_MAX, "%s/gk-test-XXXXXX", parent ? parent : "/tmp");
    if (!getcwd(gk_test_scratch.home, PATH_MAX) || !mkdtemp(gk_test_scratch.path) ||
        chdir(gk_test_scratch.path) != 0) {
        perror(gk_test_scratch.path);
        exit(1);
    }
}

static inline int gk_test_remove(const char *path, const struct stat *status, int type,
                                 struct FTW *place) {
    (void)status, (void)type, (void)place;
    return remove(path);
}

// Moves back, and removes that directory.
static inline void gk_test_leave_scratch(void) {
    GK_CHECK(chdir(gk_test_scratch.home) == 0 &&
             nftw(gk_test_scratch.path, gk_test_remove, 8, FTW_DEPTH | FTW_PHYS) == 0);
}

static inline void gk_test_write_file(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    if (GK_CHECK(file != NULL)) {
        fputs(text, file);
        GK_CHECK(fclose(file) == 0);
    }
}

// The start of the file, valid until the next call; NULL if it cannot be opened.
static inline const char *gk_test_read_file(const char *path) {
    static char text[4096];
    FILE *file = fopen(path, "r");
    if (!file) {
        return NULL;
    }
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    return text;
}

// Hidden ones included.
static inline size_t gk_test_count_files(const char *path) {
    size_t count = 0;
    DIR *directory = opendir(path);
    if (directory) {
        for (const struct dirent *entry; (entry = readdir(directory));) {
            count += strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
        }
        closedir(directory);
    }
    return count;
}

#endif
