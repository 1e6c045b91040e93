// Tells a file's format from its first bytes and its name.
#ifndef GK_TABLE_FORMAT_H
#define GK_TABLE_FORMAT_H

#include "io/source.h"
#include "table/libsvm/libsvm_line.h"
#include "table/options.h"

// GK_FORMAT_DETECT where only the text itself can tell. Fails on well-known formats that gk does
// not read.
gk_format gk_detect_format(gk_source *source);

// Tells LIBSVM from delimited text, consuming nothing. A stream is not read past its first row.
bool gk_starts_like_libsvm(gk_source *source, const gk_read_options *options, bool streaming);

// For LIBSVM in a file whose name or company says that it is delimited text.
GK_NORETURN void gk_refuse_libsvm(const char *name);

// gk_detect_format for a path. GK_FORMAT_DETECT for anything but a regular file, as nothing else
// can be opened twice.
gk_format gk_format_of_file(const char *path);

#endif
