#include "io/source.h"

#include "common/memory.h"
#include "common/sizes.h"
#include "io/member_path.h"
#include "runtime/ranks.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FIRST_READ_BYTES = 8 << 10, READ_BYTES = 256 << 10, PIPE_BYTES = 1 << 20 };

static gk_fault read_fault(const char *name, int error) {
    return (gk_fault){GK_EXIT_IO, gk_format_text("cannot read %s: %s", name, strerror(error))};
}

gk_fault gk_source_changed(const char *name) {
    return (gk_fault){GK_EXIT_IO, gk_format_text("%s changed while it was being read", name)};
}

gk_fault gk_source_check_file(const gk_source *source) {
    source = gk_source_file(source);
    struct stat now;
    if (!S_ISREG(source->opened.st_mode) || source->descriptor < 0) { // or was read and closed
        return (gk_fault){0};
    }
    if (fstat(source->descriptor, &now) != 0) {
        return read_fault(source->name, errno);
    }
    return gk_was_written_to(&source->opened, &now) ? gk_source_changed(source->name)
                                                    : (gk_fault){0};
}

// A negative time has no limit.
static bool readable(int descriptor, int milliseconds) {
    struct pollfd request = {.fd = descriptor, .events = POLLIN};
    return poll(&request, 1, milliseconds) > 0;
}

static size_t produce_from_descriptor(gk_source *source, char *into, size_t room, bool wait) {
    room = source->is_cut ? gk_least(room, source->size - source->produced) : room;
    while (wait || readable(source->descriptor, 0)) {
        ssize_t length = read(source->descriptor, into, room);
        if (length >= 0) {
            source->fault = gk_source_check_file(source);
            source->ended = length == 0 || source->fault.message;
            return source->fault.message ? 0 : (size_t)length;
        }
        if (errno == EAGAIN) {
            readable(source->descriptor, wait ? -1 : 0);
        } else if (errno != EINTR) {
            gk_source_break(source, read_fault(source->name, errno));
            break;
        }
    }
    return 0;
}

static gk_source *new_source(const char *name, gk_produce_function *produce) {
    gk_source *source = gk_alloc_zeroed(1, sizeof *source);
    source->name = name;
    source->produce = produce;
    source->descriptor = -1;
    gk_buffer_grow(&source->window, (size_t)2 * FIRST_READ_BYTES);
    return source;
}

gk_source *gk_source_open(const char *path) {
    bool standard = strcmp(path, "-") == 0;
    if (standard && gk_rank() > 0) {
        gk_fail(GK_EXIT_USAGE, "under --mpi, only rank 0 has standard input; name a file");
    }
    gk_source *source = new_source(standard ? "standard input" : path, produce_from_descriptor);
    char *file = gk_split_member(path, &source->member);
    source->descriptor =
        standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(file, O_RDONLY | O_CLOEXEC);
    free(file);
    struct stat status;
    if (source->descriptor < 0 || fstat(source->descriptor, &status) != 0) {
        gk_fail(GK_EXIT_IO, "cannot open %s: %s", source->name, strerror(errno));
    }
    source->opened = status;
    if (S_ISFIFO(status.st_mode)) {
        fcntl(source->descriptor, F_SETPIPE_SZ, PIPE_BYTES); // fewer wake-ups, where allowed
    }
    // Standard input may be a file that something else has begun to read. Small files gain nothing
    // from random access, and those of /proc and /sys misstate their size.
    off_t offset = S_ISREG(status.st_mode) ? lseek(source->descriptor, 0, SEEK_CUR) : -1;
    if (offset >= 0 && status.st_size - offset > READ_BYTES) {
        source->random_access = true;
        source->size = (uint64_t)status.st_size;
        source->produced = (uint64_t)offset;
    }
    return source;
}

gk_source *gk_source_filter(gk_source *inner, gk_produce_function *produce, void *state,
                            void (*release_state)(void *state)) {
    gk_source *source = new_source(inner->name, produce);
    source->member = inner->member;
    source->inner = inner;
    source->state = state;
    source->release_state = release_state;
    return source;
}

gk_source *gk_source_move(const gk_source *source) {
    return memcpy(gk_alloc(1, sizeof *source), source, sizeof *source);
}

void gk_source_replace(gk_source *source, gk_source *replacement) {
    *source = *replacement;
    free(replacement);
}

void gk_source_narrow(gk_source *source, uint64_t offset, uint64_t length) {
    source->random_access = true;
    gk_source_end_at(source, offset + length);
    gk_source_seek(source, offset);
}

void gk_source_close(gk_source *source) {
    while (source) {
        gk_source *inner = source->inner;
        if (source->release_state) {
            source->release_state(source->state);
        }
        if (source->descriptor >= 0) {
            close(source->descriptor);
        }
        gk_buffer_release(&source->window);
        free(source->fault.message);
        free(source);
        source = inner;
    }
}

void gk_source_break(gk_source *source, gk_fault fault) {
    // A filter's input that failed explains whatever the filter then found wrong.
    if (source->inner && source->inner->fault.message) {
        free(fault.message);
        fault = source->inner->fault;
        source->inner->fault.message = NULL;
    }
    source->fault = fault;
    source->ended = true;
}

bool gk_source_fill(gk_source *source, bool wait) {
    if (source->ended) {
        return false;
    }
    gk_buffer *window = &source->window;
    size_t available = gk_source_available(source);
    if (source->consumed > available) {
        memmove(window->bytes, gk_source_bytes(source), available);
        window->length = available;
        source->consumed = 0;
    }
    // Reads grow with the file, so that each of many small ones holds little memory.
    size_t room = gk_clamp(source->produced, FIRST_READ_BYTES, READ_BYTES);
    size_t length = source->produce(source, gk_buffer_room(window, room), room, wait);
    window->length += length;
    source->produced += length;
    return length > 0;
}

bool gk_source_fill_within(gk_source *source, int milliseconds) {
    const gk_source *file = gk_source_file(source);
    return gk_source_fill(source, false) ||
           (!source->ended && (file->ended || readable(file->descriptor, milliseconds)) &&
            gk_source_fill(source, true));
}

bool gk_source_want(gk_source *source, size_t length) {
    while (gk_source_available(source) < length) {
        if (!gk_source_fill(source, true)) {
            return false;
        }
    }
    return true;
}

bool gk_source_starts_with(gk_source *source, const char *prefix, size_t length) {
    for (size_t i = 0; i < length; i++) {
        if (!gk_source_want(source, i + 1) || gk_source_bytes(source)[i] != prefix[i]) {
            return false;
        }
    }
    return true;
}

const char *gk_source_detach(gk_source *source, size_t length, gk_buffer *spare) {
    const char *bytes = gk_source_bytes(source);
    gk_buffer rest = *spare;
    rest.length = 0;
    gk_buffer_add(&rest, bytes + length, gk_source_available(source) - length);
    *spare = source->window;
    source->window = rest;
    source->consumed = 0;
    return bytes;
}

void gk_source_seek(gk_source *source, uint64_t offset) {
    if (lseek(source->descriptor, (off_t)offset, SEEK_SET) < 0) {
        gk_fail(GK_EXIT_IO, "cannot read %s: %s", source->name, strerror(errno));
    }
    source->window.length = 0;
    source->consumed = 0;
    source->produced = offset;
    source->ended = source->fault.message != NULL;
}

void gk_source_end_at(gk_source *source, uint64_t offset) {
    source->size = offset;
    source->is_cut = true;
}

gk_fault gk_source_read_at(const gk_source *source, void *into, size_t length, uint64_t offset) {
    for (size_t done = 0; done < length;) {
        ssize_t got =
            pread(source->descriptor, (char *)into + done, length - done, (off_t)(offset + done));
        if (got > 0) {
            done += (size_t)got;
        } else if (got == 0) {
            return gk_source_changed(source->name);
        } else if (errno != EINTR) {
            return read_fault(source->name, errno);
        }
    }
    return gk_source_check_file(source);
}
