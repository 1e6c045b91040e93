// A stream of bytes with a window of those that have been read but not yet consumed. A filter, such
// as a decompressor, is a source that draws on another.
//
// A regular file that is written to after it was opened ends its source with a fault, at the next
// read, so that no byte of its new contents is taken for the old.
#ifndef GK_IO_SOURCE_H
#define GK_IO_SOURCE_H

#include "io/buffer.h"
#include "io/fault.h"
#include "io/file_identity.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct gk_source gk_source;

// Writes up to `room` bytes and returns how many. It may return 0 only after setting `ended`, or
// when it would have to wait and may not.
typedef size_t gk_produce_function(gk_source *source, char *into, size_t room, bool wait);

struct gk_source {
    const char *name;
    const char *member; // the NAME of a path FILE:NAME, or NULL
    gk_buffer window;
    size_t consumed; // bytes at the start of the window
    bool ended;      // nothing will be added to the window
    gk_fault fault;  // why it ended, if early

    gk_produce_function *produce;
    gk_source *inner;
    void *state;
    void (*release_state)(void *state);

    int descriptor;
    struct stat opened; // the file as it was then
    bool random_access; // an unfiltered regular file, whose size is `size`
    uint64_t size;
    bool is_cut;       // it ends at `size`, though the file goes on
    uint64_t produced; // the offset of the window's end
};

// "-" is standard input. The path must outlive the source.
gk_source *gk_source_open(const char *path);
gk_source *gk_source_filter(gk_source *inner, gk_produce_function *produce, void *state,
                            void (*release_state)(void *state));
void gk_source_close(gk_source *source);

// To put filters on a source without changing its address: move it, filter the result, and replace
// it with the last filter.
gk_source *gk_source_move(const gk_source *source);
void gk_source_replace(gk_source *source, gk_source *replacement);

// Makes an unfiltered regular file, however small, a source with random access to those bytes.
void gk_source_narrow(gk_source *source, uint64_t offset, uint64_t length);

// The source beneath all the filters.
static inline const gk_source *gk_source_file(const gk_source *source) {
    while (source->inner) {
        source = source->inner;
    }
    return source;
}

// Reading more may move these bytes.
static inline const char *gk_source_bytes(const gk_source *source) {
    return source->window.bytes + source->consumed;
}

static inline size_t gk_source_available(const gk_source *source) {
    return source->window.length - source->consumed;
}

static inline void gk_source_consume(gk_source *source, size_t length) {
    source->consumed += length;
}

// Reads once, and returns whether the window grew.
bool gk_source_fill(gk_source *source, bool wait);

// The same, but gives up once nothing has come for so long.
bool gk_source_fill_within(gk_source *source, int milliseconds);

// Waits until `length` bytes are available; false if the source ends first.
bool gk_source_want(gk_source *source, size_t length);

// Waits for no more bytes than it takes to tell.
bool gk_source_starts_with(gk_source *source, const char *prefix, size_t length);

// Consumes `length` bytes by exchanging the window for `spare`, where they stay put while reading
// goes on. Returns where they are.
const char *gk_source_detach(gk_source *source, size_t length, gk_buffer *spare);

// The fault of a file that has been written to, for a reader that goes round the source.
gk_fault gk_source_check_file(const gk_source *source);

// Ends the source early.
void gk_source_break(gk_source *source, gk_fault fault);

// The functions below need `random_access`. The offset is that of the first unconsumed byte.
static inline uint64_t gk_source_offset(const gk_source *source) {
    return source->produced - gk_source_available(source);
}

void gk_source_seek(gk_source *source, uint64_t offset);

// Treats the file as ending at `offset`. Call gk_source_seek afterwards.
void gk_source_end_at(gk_source *source, uint64_t offset);

// Reads exactly `length` bytes, from any thread.
gk_fault gk_source_read_at(const gk_source *source, void *into, size_t length, uint64_t offset);

gk_fault gk_source_changed(const char *name);

#endif
