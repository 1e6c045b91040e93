// Files and pipes for the tests of tables.
#ifndef GK_TESTING_TABLE_FILES_H
#define GK_TESTING_TABLE_FILES_H

#include "io/buffer.h"
#include "table/table.h"
#include "testing/testing.h"

#include <pthread.h>
#include <sys/mman.h>

// A file that has no name in any directory, or the reading end of a pipe.
typedef struct {
    int descriptor;
    char name[32];
    const char *path;

    int writing_end;
    const gk_buffer *bytes;
    size_t longest_write;
    pthread_t feeder;
} gk_test_file;

static inline void gk_test_write(int descriptor, const char *bytes, size_t length) {
    if (write(descriptor, bytes, length) != (ssize_t)length) {
        abort();
    }
}

static inline void gk_test_name_file(gk_test_file *file, int descriptor) {
    *file = (gk_test_file){.descriptor = descriptor, .path = file->name, .writing_end = -1};
    snprintf(file->name, sizeof file->name, "/dev/fd/%d", descriptor);
}

static inline void gk_test_open_file(gk_test_file *file, const char *bytes, size_t length) {
    gk_test_name_file(file, memfd_create("table", 0));
    gk_test_write(file->descriptor, bytes, length);
}

static inline void gk_test_open_pipe(gk_test_file *file) {
    int ends[2];
    if (pipe(ends) != 0) {
        abort();
    }
    gk_test_name_file(file, ends[0]);
    file->writing_end = ends[1];
}

static inline void *gk_test_feed(void *context) {
    gk_test_file *file = context;
    gk_test_random random = {file->bytes->length};
    for (size_t at = 0, length = 0; at < file->bytes->length; at += length) {
        length = 1 + gk_test_below(&random, file->longest_write);
        length = length < file->bytes->length - at ? length : file->bytes->length - at;
        gk_test_write(file->writing_end, file->bytes->bytes + at, length);
    }
    close(file->writing_end);
    return NULL;
}

// A file, or if `longest_write` is not 0 a pipe that is fed in pieces of random length.
static inline void gk_test_offer(gk_test_file *file, const gk_buffer *bytes, size_t longest_write) {
    if (longest_write == 0) {
        gk_test_open_file(file, bytes->bytes, bytes->length);
        return;
    }
    gk_test_open_pipe(file);
    file->bytes = bytes;
    file->longest_write = longest_write;
    pthread_create(&file->feeder, NULL, gk_test_feed, file);
}

static inline void gk_test_close(gk_test_file *file) {
    if (file->bytes) {
        pthread_join(file->feeder, NULL);
    }
    close(file->descriptor);
}

// The whole table and then NULL, or else batches of random sizes.
static inline gk_table *gk_test_next_table(gk_reader *reader, bool streaming, size_t rows_so_far,
                                           gk_test_random *random) {
    if (streaming) {
        return gk_reader_next(reader, 1 + gk_test_below(random, 5000));
    }
    return rows_so_far == 0 ? gk_reader_read_all(reader) : NULL;
}

#endif
