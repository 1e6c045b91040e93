// gzip and zstd, recognised by their first bytes.
#ifndef GK_IO_COMPRESSION_DECOMPRESS_H
#define GK_IO_COMPRESSION_DECOMPRESS_H

#include "io/source.h"

// A source of what `source` holds compressed, which takes it over; or else `source` itself.
gk_source *gk_decompressed(gk_source *source);

#endif
