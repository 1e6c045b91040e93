// Tells a file's format from its first bytes and its name.
#ifndef GK_COMMON_TABLE_FORMAT_H
#define GK_COMMON_TABLE_FORMAT_H

#include "common/table/options.h"
#include "common/table/source.h"

// GK_FORMAT_DETECT where only the text itself can tell. Fails on well-known formats that gk does
// not read.
gk_format gk_detect_format(gk_source *source);

bool gk_is_libsvm_line(const char *line, const char *end);
GK_NORETURN void gk_refuse_libsvm(const char *name);

#endif
