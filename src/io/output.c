#include "io/output.h"

#include "common/error.h"
#include "common/memory.h"
#include "io/compression/compress.h"
#include "io/file_identity.h"
#include "runtime/ranks.h"
#include "runtime/temporary.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BUFFER_SIZE = 64 << 10, WRITE_BACK_SIZE = 8 << 20, MAX_LINKS = 40, MAX_HELD = 8 };

struct gk_output {
    char *name; // for messages
    int descriptor;
    bool is_terminal;
    bool has_no_reader;
    char *destination; // what `temporary` will replace; NULL when writing directly
    gk_temporary temporary;
    gk_compressor *compressor; // or NULL
    size_t since_write_back;
    size_t buffered;
    char buffer[BUFFER_SIZE];
};

typedef struct {
    enum { TO_STREAM, TO_DEVICE, TO_NOWHERE, TO_NEW_FILE, TO_OLD_FILE } kind;
    int stream;
    struct stat status;
} target;

static void (*pipe_rescue)(void *context);
static void *pipe_rescue_context;

static struct {
    bool is_holding;
    bool met_closed_pipe;
    gk_output *files[MAX_HELD];
    size_t count;
} held;

static struct {
    const char *path;
    struct stat status;
} replaced_inputs[MAX_HELD];
static size_t replaced_input_count;

GK_NORETURN static void fail_to_write(const char *name, int error) {
    gk_fail(gk_exit_for_errno(error), "%s: cannot write: %s", name, strerror(error));
}

void gk_output_on_closed_pipe(void (*rescue)(void *context), void *context) {
    pipe_rescue = rescue;
    pipe_rescue_context = context;
}

static void meet_closed_pipe(gk_output *output) {
    output->has_no_reader = true;
    held.met_closed_pipe = true;
    void (*rescue)(void *) = pipe_rescue;
    pipe_rescue = NULL; // it may meet a closed pipe itself
    if (rescue) {
        rescue(pipe_rescue_context);
    }
    if (rescue || !held.is_holding) {
        gk_output_commit();
    }
}

void gk_output_prepare_process(void) {
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    gk_catch_fatal_signals();
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        // Opened the wrong way round, so that using the stream still fails.
        if (fcntl(stream, F_GETFD) < 0 &&
            open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0) {
            gk_fail(GK_EXIT_IO, "/dev/null: %s", strerror(errno));
        }
    }
}

bool gk_output_is_standard(const char *path) {
    return !path || strcmp(path, "-") == 0;
}

static const char *display_name(const char *path) {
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

static target find_target(const char *path) {
    if (gk_rank() > 0) {
        return (target){.kind = TO_NOWHERE};
    }
    target found = {.kind = TO_STREAM, .stream = stream_named(path)};
    if (found.stream >= 0) {
        int flags = fcntl(found.stream, F_GETFL);
        if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY) {
            fail_to_write(display_name(path), EBADF);
        }
        return found;
    }
    if (stat(path, &found.status) != 0) {
        if (errno != ENOENT || *path == '\0') {
            fail_to_write(path, errno);
        }
        found.kind = TO_NEW_FILE;
        return found;
    }
    if (S_ISDIR(found.status.st_mode)) {
        fail_to_write(path, EISDIR);
    }
    // A rename would succeed on a read-only file, which its owner meant to keep.
    if (access(path, W_OK) != 0) {
        fail_to_write(path, errno);
    }
    found.kind = S_ISREG(found.status.st_mode) ? TO_OLD_FILE : TO_DEVICE;
    return found;
}

// Unlike realpath, this follows a link to a file that does not exist yet.
static char *follow_links(const char *path) {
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
    fail_to_write(path, ELOOP);
}

char *gk_output_destination(const char *path) {
    target found = find_target(path);
    if (found.kind != TO_NEW_FILE && found.kind != TO_OLD_FILE) {
        return NULL;
    }
    char *file = follow_links(path);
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

// Only root may give a file away, and some file systems have no modes. The file then stays as it
// was created, private to its writer.
static void inherit_permissions(int descriptor, const struct stat *old) {
    mode_t mode = old->st_mode & (S_IRWXU | S_IRWXG | S_IRWXO);
    if (fchown(descriptor, old->st_uid, old->st_gid) != 0 &&
        fchown(descriptor, (uid_t)-1, old->st_gid) != 0) {
        mode &= ~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3; // our group gets no more than anyone
    }
    fchmod(descriptor, mode);
}

static gk_output *open_target(const char *path, const target *found) {
    gk_output *output = gk_alloc_zeroed(1, sizeof *output);
    output->name = gk_copy_text(display_name(path));
    if (found->kind == TO_STREAM) {
        // Closing a copy reports delayed errors, and leaves the stream open for other outputs.
        output->descriptor = fcntl(found->stream, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    } else if (found->kind == TO_DEVICE || found->kind == TO_NOWHERE) {
        output->descriptor =
            open(found->kind == TO_DEVICE ? path : "/dev/null", O_WRONLY | O_NOCTTY | O_CLOEXEC);
    } else {
        output->destination = follow_links(path);
        bool created = gk_temporary_create(&output->temporary, output->destination,
                                           found->kind == TO_OLD_FILE ? 0600 : 0666);
        output->descriptor = created ? output->temporary.descriptor : -1;
    }
    if (output->descriptor < 0) {
        fail_to_write(output->name, errno);
    }
    if (found->kind == TO_OLD_FILE) {
        inherit_permissions(output->descriptor, &found->status);
    }
    output->is_terminal = isatty(output->descriptor);
    return output;
}

static void release(gk_output *output) {
    free(output->destination);
    free(output->name);
    free(output);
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
    char *file = follow_links(path);
    struct stat directory;
    bool is_kept = user != 0 && status->st_uid != user && directory_status(file, &directory) &&
                   (directory.st_mode & S_ISVTX) && directory.st_uid != user;
    free(file);
    return is_kept;
}

// Such files could be written in place, but the rename over them would fail after all the work.
static void check_replaceable(const char *path, const struct stat *status) {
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

void gk_output_check(const char *path) {
    target found = find_target(path);
    if (found.kind == TO_OLD_FILE) {
        check_replaceable(path, &found.status);
    }
    // A FIFO is not tried, because its reader would take the close for the end of the data.
    if (found.kind == TO_NEW_FILE || found.kind == TO_OLD_FILE) {
        gk_output *trial = open_target(path, &found);
        gk_temporary_remove(&trial->temporary);
        release(trial);
    }
}

// Starts the disk on a large file early, so that the final fsync has little left to wait for.
static void start_write_back(gk_output *output, size_t written) {
    output->since_write_back += written;
    if (output->destination && output->since_write_back >= WRITE_BACK_SIZE) {
        sync_file_range(output->descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
        output->since_write_back = 0;
    }
}

static void write_all(void *context, const char *bytes, size_t length) {
    gk_output *output = context;
    if (output->is_terminal) {
        gk_show_status(NULL);
    }
    while (length > 0 && !output->has_no_reader) {
        ssize_t written = write(output->descriptor, bytes, length);
        if (written > 0) {
            bytes += written;
            length -= (size_t)written;
            start_write_back(output, (size_t)written);
        } else if (written == 0) {
            fail_to_write(output->name, ENOSPC);
        } else if (errno == EPIPE) {
            meet_closed_pipe(output);
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = output->descriptor, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            fail_to_write(output->name, errno);
        }
    }
}

gk_output *gk_output_open(const char *path) {
    target found = find_target(path);
    gk_output *output = open_target(path, &found);
    if (found.kind != TO_STREAM && found.kind != TO_NOWHERE) {
        output->compressor = gk_compressor_open(path, write_all, output);
    }
    return output;
}

static void pass_on(gk_output *output, const char *bytes, size_t length) {
    if (output->compressor) {
        gk_compressor_write(output->compressor, bytes, length);
    } else {
        write_all(output, bytes, length);
    }
}

void gk_output_flush(gk_output *output) {
    pass_on(output, output->buffer, output->buffered);
    output->buffered = 0;
}

void gk_output_write(gk_output *output, const void *bytes, size_t length) {
    if (length > BUFFER_SIZE - output->buffered) {
        gk_output_flush(output);
    }
    if (length >= BUFFER_SIZE) {
        pass_on(output, bytes, length);
    } else if (length > 0) {
        memcpy(output->buffer + output->buffered, bytes, length);
        output->buffered += length;
    }
}

void gk_output_text(gk_output *output, const char *text) {
    gk_output_write(output, text, strlen(text));
}

void gk_output_printf(gk_output *output, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = gk_format_list(format, arguments);
    va_end(arguments);
    gk_output_text(output, text);
    free(text);
}

bool gk_output_can_rewind(const gk_output *output) {
    return output->destination && !output->compressor;
}

void gk_output_rewind(gk_output *output) {
    gk_output_flush(output);
    if (lseek(output->descriptor, 0, SEEK_SET) != 0) {
        fail_to_write(output->name, errno);
    }
}

void gk_output_close(gk_output *output) {
    gk_output_flush(output);
    if (output->compressor) {
        gk_compressor_close(output->compressor);
    }
    if (!output->destination) {
        if (close(output->descriptor) != 0 && errno != EINTR) {
            fail_to_write(output->name, errno);
        }
        release(output);
        return;
    }
    // Without this a crash could keep the rename and lose the data. Some file systems lack it.
    if (fsync(output->descriptor) != 0 && errno != EINVAL && errno != ENOTSUP) {
        fail_to_write(output->name, errno);
    }
    assert(held.count < MAX_HELD);
    held.files[held.count++] = output;
    if (!held.is_holding) {
        gk_output_commit();
    }
}

void gk_output_hold(void) {
    held.is_holding = true;
}

GK_NORETURN static void fail_to_place(size_t failed, int error) {
    char *message =
        gk_format_text("%s: cannot write: %s", held.files[failed]->name, strerror(error));
    for (size_t i = 0; i < failed; i++) {
        const gk_temporary *file = &held.files[i]->temporary;
        bool is_kept = file->old == GK_OLD_FILE_AT_PATH;
        if (is_kept || file->old == GK_OLD_FILE_GONE) {
            char *longer =
                gk_format_text("%s; %s stays replaced%s%s", message, held.files[i]->name,
                               is_kept ? ", and the old one is " : "", is_kept ? file->path : "");
            free(message);
            message = longer;
        }
    }
    gk_fail(gk_exit_for_errno(error), "%s", message);
}

void gk_output_replaces_input(const char *path, const struct stat *status) {
    assert(replaced_input_count < MAX_HELD);
    replaced_inputs[replaced_input_count].path = path;
    replaced_inputs[replaced_input_count++].status = *status;
}

static void refuse_to_replace_changed_input(const gk_output *output) {
    for (size_t i = 0; i < replaced_input_count; i++) {
        const struct stat *then = &replaced_inputs[i].status;
        struct stat now;
        if (strcmp(replaced_inputs[i].path, output->name) == 0 && stat(output->name, &now) == 0 &&
            (!gk_is_same_file(then, &now) || gk_was_written_to(then, &now))) {
            gk_fail(GK_EXIT_IO, "%s changed after it was read, so it is not replaced",
                    output->name);
        }
    }
}

void gk_output_commit(void) {
    gk_temporary *files[MAX_HELD] = {0};
    for (size_t i = 0; i < held.count; i++) {
        refuse_to_replace_changed_input(held.files[i]);
        files[i] = &held.files[i]->temporary;
    }
    size_t placed = gk_temporary_place(files, held.count);
    if (placed < held.count) {
        fail_to_place(placed, errno);
    }
    while (held.count > 0) {
        release(held.files[--held.count]);
    }
    held.is_holding = false;
    if (held.met_closed_pipe) {
        gk_show_status(NULL);
        gk_die_by_signal(SIGPIPE);
    }
}
