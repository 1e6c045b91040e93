// gzip and zstd, recognised by their first bytes.
#ifndef GK_COMMON_TABLE_DECOMPRESS_H
#define GK_COMMON_TABLE_DECOMPRESS_H

#include "common/table/source.h"

// A source of what `source` holds compressed, which takes it over; or else `source` itself.
gk_source *gk_decompressed(gk_source *source);

#endif
