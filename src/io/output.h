// Where results go: standard output, or a file that is written whole or not at all.
//
// A regular file is built beside its destination and takes its place, and its permissions, on
// close; a symbolic link is followed. Devices and FIFOs are written directly. Every failure is
// exit 4, except that a closed pipe ends the process quietly by SIGPIPE. Under --mpi, what any rank
// but the first writes is dropped. A path that ends in .gz or .zst is compressed.
#ifndef GK_IO_OUTPUT_H
#define GK_IO_OUTPUT_H

#include "common/portable.h"
#include "io/output_target.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

GK_BEGIN_C

// For one thread at a time.
typedef struct gk_output gk_output;

// Fails now if gk_output_open would, so that no long computation is wasted. Changes nothing.
void gk_output_check(const char *path);

// Says that the file, as `status` describes it, will be read and then replaced. If it changes
// meanwhile, replacing it would lose the change, so that fails. The path must last.
void gk_output_replaces_input(const char *path, const struct stat *status);

gk_output *gk_output_open(const char *path);

// Small writes are buffered; large ones go straight out.
void gk_output_write(gk_output *output, const void *bytes, size_t length);
void gk_output_text(gk_output *output, const char *text);
GK_PRINTF(2) void gk_output_printf(gk_output *output, const char *format, ...);

// Hands what is buffered to a reader that is waiting for it, unless it is to be compressed.
void gk_output_flush(gk_output *output);

// Only an uncompressed file that is being built beside its destination can be rewound. Later writes
// then go over its first bytes.
bool gk_output_can_rewind(const gk_output *output);
void gk_output_rewind(gk_output *output);

// Finishes the file, puts it in place unless files are being held, and gives up `output`.
void gk_output_close(gk_output *output);

// Files that are closed between these two calls go into place together, at the second, so that a
// run that fails replaces none. A closed pipe waits for it too, and loses what is written
// meanwhile.
void gk_output_hold(void);
void gk_output_commit(void);

// For output that is long or endless: a closed pipe has `rescue` called at once, on the writing
// thread, to write the files that would have followed, and then commits. NULL cancels it.
void gk_output_on_closed_pipe(void (*rescue)(void *context), void *context);

// Makes a closed pipe or a file size limit show as a failed write, keeps files from taking the
// place of a closed standard stream, and lets signals end even a container's first process. A tool
// calls it first of all.
void gk_output_prepare_process(void);

GK_END_C

#endif
