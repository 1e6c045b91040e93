// Tells LIBSVM from delimited text.
#ifndef GK_TABLE_LIBSVM_LIBSVM_DETECTION_H
#define GK_TABLE_LIBSVM_LIBSVM_DETECTION_H

#include "common/error.h"
#include "io/source.h"
#include "table/options.h"

// Consumes nothing. A stream is not read past its first row.
bool gk_starts_like_libsvm(gk_source *source, const gk_read_options *options, bool streaming);

// For LIBSVM in a file that its name, or the table's first file, says is delimited text.
GK_NORETURN void gk_refuse_libsvm(const char *name);

#endif
