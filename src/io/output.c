#include "io/output.h"

#include "common/error.h"
#include "common/memory.h"
#include "io/compression/compress.h"
#include "io/file_identity.h"
#include "io/output_target.h"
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

enum { BUFFER_SIZE = 64 << 10, WRITE_BACK_SIZE = 8 << 20, MAX_HELD = 8 };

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

static gk_output *open_target(const char *path, const gk_target *found) {
    gk_output *output = gk_alloc_zeroed(1, sizeof *output);
    output->name = gk_copy_text(gk_output_name(path));
    if (found->kind == GK_TO_STREAM) {
        // Closing a copy reports delayed errors, and leaves the stream open for other outputs.
        output->descriptor = fcntl(found->stream, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    } else if (found->kind == GK_TO_DEVICE || found->kind == GK_TO_NOWHERE) {
        output->descriptor =
            open(found->kind == GK_TO_DEVICE ? path : "/dev/null", O_WRONLY | O_NOCTTY | O_CLOEXEC);
    } else {
        output->destination = gk_follow_links(path);
        bool created = gk_temporary_create(&output->temporary, output->destination,
                                           found->kind == GK_TO_OLD_FILE ? 0600 : 0666);
        output->descriptor = created ? output->temporary.descriptor : -1;
    }
    if (output->descriptor < 0) {
        gk_fail_to_write(output->name, errno);
    }
    if (found->kind == GK_TO_OLD_FILE) {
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

void gk_output_check(const char *path) {
    gk_target found = gk_find_target(path);
    if (found.kind == GK_TO_OLD_FILE) {
        gk_check_replaceable(path, &found.status);
    }
    // A FIFO is not tried, because its reader would take the close for the end of the data.
    if (found.kind == GK_TO_NEW_FILE || found.kind == GK_TO_OLD_FILE) {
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
            gk_fail_to_write(output->name, ENOSPC);
        } else if (errno == EPIPE) {
            meet_closed_pipe(output);
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = output->descriptor, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            gk_fail_to_write(output->name, errno);
        }
    }
}

gk_output *gk_output_open(const char *path) {
    gk_target found = gk_find_target(path);
    gk_output *output = open_target(path, &found);
    if (found.kind != GK_TO_STREAM && found.kind != GK_TO_NOWHERE) {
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
        gk_fail_to_write(output->name, errno);
    }
}

void gk_output_close(gk_output *output) {
    gk_output_flush(output);
    if (output->compressor) {
        gk_compressor_close(output->compressor);
    }
    if (!output->destination) {
        if (close(output->descriptor) != 0 && errno != EINTR) {
            gk_fail_to_write(output->name, errno);
        }
        release(output);
        return;
    }
    // Without this a crash could keep the rename and lose the data. Some file systems lack it.
    if (fsync(output->descriptor) != 0 && errno != EINVAL && errno != ENOTSUP) {
        gk_fail_to_write(output->name, errno);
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
