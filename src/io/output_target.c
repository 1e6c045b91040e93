#include "io/output_target.h"

#include "common/memory.h"
#include "io/file_identity.h"
#include "runtime/ranks.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_LINKS = 40 };

void gk_fail_to_write(const char *name, int error) {
    gk_fail(gk_exit_for_errno(error), "%s: cannot write: %s", name, strerror(error));
}

bool gk_output_is_standard(const char *path) {
    return !path || strcmp(path, "-") == 0;
}

const char *gk_output_name(const char *path) {
    return gk_output_is_standard(path) ? "standard output" : path;
}

// The descriptor that a path such as /dev/stdout stands for, or -1. Replacing the file behind it
// would lose what the shell has appended there.
static int stream_named(const char *path) {
    static const char *const directories[] = {"/dev/fd/", "/proc/self/fd/"};
    if (gk_output_is_standard(path) || strcmp(path, "/dev/stdout") == 0) {
        return STDOUT_FILENO;
    }
    if (strcmp(path, "/dev/stderr") == 0) {
        return STDERR_FILENO;
    }
    for (size_t i = 0; i < sizeof directories / sizeof *directories; i++) {
        size_t length = strlen(directories[i]);
        if (strncmp(path, directories[i], length) == 0) {
            char *end = NULL;
            long number = strtol(path + length, &end, 10);
            bool whole = end > path + length && *end == '\0';
            return whole && number >= 0 && number <= INT_MAX ? (int)number : -1;
        }
    }
    return -1;
}

bool gk_output_is_stream(const char *path) {
    return stream_named(path) >= 0;
}

bool gk_output_status(const char *path, struct stat *status) {
    int stream = stream_named(path);
    return (stream >= 0 ? fstat(stream, status) : stat(path, status)) == 0;
}

gk_target gk_find_target(const char *path) {
    if (gk_rank() > 0) {
        return (gk_target){.kind = GK_TO_NOWHERE};
    }
    gk_target found = {.kind = GK_TO_STREAM, .stream = stream_named(path)};
    if (found.stream >= 0) {
        int flags = fcntl(found.stream, F_GETFL);
        if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY) {
            gk_fail_to_write(gk_output_name(path), EBADF);
        }
        return found;
    }
    if (stat(path, &found.status) != 0) {
        if (errno != ENOENT || *path == '\0') {
            gk_fail_to_write(path, errno);
        }
        found.kind = GK_TO_NEW_FILE;
        return found;
    }
    if (S_ISDIR(found.status.st_mode)) {
        gk_fail_to_write(path, EISDIR);
    }
    // A rename would succeed on a read-only file, which its owner meant to keep.
    if (access(path, W_OK) != 0) {
        gk_fail_to_write(path, errno);
    }
    found.kind = S_ISREG(found.status.st_mode) ? GK_TO_OLD_FILE : GK_TO_DEVICE;
    return found;
}

char *gk_follow_links(const char *path) {
    char *current = gk_copy_text(path);
    for (int links = 0; links <= MAX_LINKS; links++) {
        char link[PATH_MAX];
        ssize_t length = readlink(current, link, sizeof link);
        if (length <= 0) {
            return current;
        }
        const char *slash = strrchr(current, '/');
        int kept = link[0] != '/' && slash ? (int)(slash + 1 - current) : 0;
        char *next = gk_format_text("%.*s%.*s", kept, current, (int)length, link);
        free(current);
        current = next;
    }
    gk_fail_to_write(path, ELOOP);
}

char *gk_output_destination(const char *path) {
    gk_target found = gk_find_target(path);
    if (found.kind != GK_TO_NEW_FILE && found.kind != GK_TO_OLD_FILE) {
        return NULL;
    }
    char *file = gk_follow_links(path);
    const char *slash = strrchr(file, '/');
    const char *name = slash ? slash + 1 : file;
    char *directory = gk_format_text("%.*s.", (int)(name - file), file);
    char resolved[PATH_MAX];
    char *destination =
        gk_format_text("%s/%s", realpath(directory, resolved) ? resolved : directory, name);
    free(directory);
    free(file);
    return destination;
}

// Whether the file is itself a mount point, as a single file bound into a container is.
static bool is_mount_point(const char *path) {
#ifdef STATX_ATTR_MOUNT_ROOT
    struct statx status;
    return statx(AT_FDCWD, path, 0, 0, &status) == 0 &&
           (status.stx_attributes & STATX_ATTR_MOUNT_ROOT);
#else
    (void)path;
    return false;
#endif
}

static bool directory_status(const char *file, struct stat *status) {
    const char *slash = strrchr(file, '/');
    char *directory = gk_format_text("%.*s.", slash ? (int)(slash + 1 - file) : 0, file);
    bool is_found = stat(directory, status) == 0;
    free(directory);
    return is_found;
}

bool gk_same_destination(const char *a, const char *b) {
    struct stat of_a;
    struct stat of_b;
    return strcmp(strrchr(a, '/'), strrchr(b, '/')) == 0 && directory_status(a, &of_a) &&
           directory_status(b, &of_b) && gk_is_same_file(&of_a, &of_b);
}

static bool is_kept_by_sticky_bit(const char *path, const struct stat *status) {
    uid_t user = geteuid();
    char *file = gk_follow_links(path);
    struct stat directory;
    bool is_kept = user != 0 && status->st_uid != user && directory_status(file, &directory) &&
                   (directory.st_mode & S_ISVTX) && directory.st_uid != user;
    free(file);
    return is_kept;
}

void gk_check_replaceable(const char *path, const struct stat *status) {
    if (is_mount_point(path)) {
        gk_fail(GK_EXIT_IO,
                "%s: cannot write: it is mounted on its own, so it cannot be replaced whole; mount "
                "its directory instead",
                path);
    }
    if (is_kept_by_sticky_bit(path, status)) {
        gk_fail(GK_EXIT_IO, "%s: cannot write: in that directory only its owner may replace it",
                path);
    }
}
