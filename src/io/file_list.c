#include "io/file_list.h"

#include "common/error.h"
#include "common/memory.h"
#include "io/compression/compress.h"

#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

static const char wildcards[] = "*?[";

GK_NORETURN static void fail_to_open(const char *path, int error) {
    gk_fail(gk_exit_for_errno(error), "cannot open %s: %s", path, strerror(error));
}

static void add_path(gk_file_list *list, const char *path) {
    list->paths = gk_grow(list->paths, &list->capacity, list->count + 1, sizeof *list->paths);
    list->paths[list->count++] = path;
}

static const char *last_part(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

// Hadoop, Spark and Arrow keep their markers and checksums under names that begin with _ or a dot.
static bool is_data(const char *name) {
    return name[0] != '.' && name[0] != '_' && strncasecmp(name, "README", 6) != 0 &&
           strncasecmp(name, "LICENSE", 7) != 0;
}

// Such a table keeps the files of its earlier versions beside those of the latest.
static void refuse_versioned_table(const char *folder, const char *name) {
    if (strcmp(name, "_delta_log") == 0 || strcmp(name, ".hoodie") == 0) {
        gk_fail(GK_EXIT_DATA,
                "%s is a table with versions, and only its %s says which files are current; export "
                "it as plain files",
                folder, name);
    }
}

// Adds a file, or the data files in and below a folder. A circle of links ends in ELOOP.
static void add_tree(gk_file_list *list, const char *path) { // NOLINT(misc-no-recursion)
    struct stat status;
    if (stat(path, &status) != 0) {
        fail_to_open(path, errno);
    }
    if (!S_ISDIR(status.st_mode)) {
        add_path(list, gk_copy_text(path));
        return;
    }
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, NULL, versionsort);
    if (count < 0) {
        fail_to_open(path, errno);
    }
    for (int at = 0; at < count; at++) {
        const char *name = entries[at]->d_name;
        refuse_versioned_table(path, name);
        if (is_data(name)) {
            char *inner = gk_format_text("%s%s%s", path, *last_part(path) ? "/" : "", name);
            add_tree(list, inner);
            free(inner);
        }
        free(entries[at]);
    }
    free(entries);
}

// Without any .gz or .zst. A number is none, since it only counts parts.
static char *extension_of(const char *path) {
    const char *name = last_part(path);
    char *plain = gk_copy_bytes(name, gk_length_without_compression(name));
    const char *dot = strrchr(plain, '.');
    char *extension = gk_copy_text(dot && dot[1 + strspn(dot + 1, "0123456789")] ? dot : "");
    free(plain);
    return extension;
}

// Files of two kinds may be a table and its description, its backup or its copy in another format.
// Taking all could repeat rows, and choosing could lose some.
static void add_folder(gk_file_list *list, const char *folder) {
    size_t first = list->count;
    add_tree(list, folder);
    if (list->count == first) {
        gk_fail(GK_EXIT_IO, "%s is a folder with no data files", folder);
    }
    char *expected = extension_of(list->paths[first]);
    for (size_t at = first + 1; at < list->count; at++) {
        char *extension = extension_of(list->paths[at]);
        if (strcasecmp(extension, expected) != 0) {
            gk_fail(GK_EXIT_USAGE,
                    "%s holds files of more than one kind, such as %s and %s; choose among them "
                    "with a quoted glob",
                    folder, list->paths[first], list->paths[at]);
        }
        free(extension);
    }
    free(expected);
}

static bool is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

// Passing over a folder that cannot be read would lose its rows.
static int refuse_unread_folder(const char *path, int error) {
    if (error != ENOENT && error != ENOTDIR) {
        fail_to_open(path, error);
    }
    return 0;
}

static int compare_naturally(const void *a, const void *b) {
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

static void add_matches(gk_file_list *list, const char *pattern) {
    glob_t found = {0};
    if (glob(pattern, GLOB_NOSORT, refuse_unread_folder, &found) == GLOB_NOSPACE) {
        fail_to_open(pattern, ENOMEM);
    }
    if (found.gl_pathc > 0) {
        qsort(found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, compare_naturally);
    }
    bool names_its_start = strcspn(last_part(pattern), wildcards) > 0;
    for (size_t at = 0; at < found.gl_pathc; at++) {
        const char *path = found.gl_pathv[at];
        if (names_its_start || is_data(last_part(path))) {
            (is_folder(path) ? add_folder : add_tree)(list, path);
        }
    }
    globfree(&found);
}

static bool exists(const char *path) {
    struct stat status;
    return strcmp(path, "-") == 0 || lstat(path, &status) == 0;
}

// Returns whether it stood for any files. A file that has a glob for its name is that file.
static bool expand(gk_file_list *list, const char *operand) {
    size_t first = list->count;
    if (strcmp(operand, "-") != 0 && is_folder(operand)) {
        add_folder(list, operand);
    } else if (strpbrk(operand, wildcards) && !exists(operand)) {
        add_matches(list, operand);
    }
    return list->count > first;
}

static bool expand_before_member(gk_file_list *list, const char *operand) {
    const char *colon = strrchr(operand, ':');
    if (!colon || exists(operand)) {
        return false;
    }
    size_t first = list->count;
    char *files = gk_copy_bytes(operand, (size_t)(colon - operand));
    expand(list, files);
    free(files);
    for (size_t at = first; at < list->count; at++) {
        char *file = (char *)list->paths[at];
        list->paths[at] = gk_format_text("%s%s", file, colon);
        free(file);
    }
    return list->count > first;
}

void gk_file_list_add(gk_file_list *list, const char *operand) {
    if (!expand(list, operand) && !expand_before_member(list, operand)) {
        add_path(list, operand);
    }
}
