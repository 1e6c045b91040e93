#ifndef GK_IO_COMPRESSION_CHECKSUM_H
#define GK_IO_COMPRESSION_CHECKSUM_H

#include "io/source.h"

// The CRC-32, as zip has it, of what a source with random access has left. It consumes nothing.
uint32_t gk_crc_of_rest(const gk_source *source);

#endif
