// The table of file formats, and how a file's format is told from its name and first bytes.
#ifndef GK_TABLE_FORMAT_H
#define GK_TABLE_FORMAT_H

#include "table/format_ops.h"

// Not for GK_FORMAT_DETECT.
const gk_format_entry *gk_format_entry_of(gk_format format);

// Goes by the signature and then the extension, and returns GK_FORMAT_DETECT if neither tells.
// Fails on well-known formats that gk does not read.
gk_format gk_detect_format(gk_source *source);

// Chooses among the text formats by the first rows. Delimited text is the last resort.
gk_format gk_detect_text_format(gk_source *source, const gk_read_options *options, bool streaming);

// Fails if the source's path was FILE:NAME, and that format has no members.
void gk_refuse_stray_member(const gk_source *source, gk_format format);

// gk_detect_format for a path. GK_FORMAT_DETECT for anything but a regular file, as nothing else
// can be opened twice.
gk_format gk_format_of_file(const char *path);

#endif
