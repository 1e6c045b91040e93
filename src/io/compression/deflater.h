// Deflating a piece of a stream with no regard to the others, by zlib or by ISA-L, which is several
// times as fast and which libgk-isal.so exports.
#ifndef GK_IO_COMPRESSION_DEFLATER_H
#define GK_IO_COMPRESSION_DEFLATER_H

#include "runtime/plugin.h"

#include <stddef.h>
#include <stdint.h>

enum {
    GK_DEFLATE_INPUT_BYTES = 256 << 10,
    GK_DEFLATE_OUTPUT_BYTES = GK_DEFLATE_INPUT_BYTES + (4 << 10), // for bytes that do not compress
};

typedef struct {
    size_t length; // of the input
    bool is_last;
    size_t output_length;
    uint32_t crc; // of the input
    unsigned char input[GK_DEFLATE_INPUT_BYTES];
    unsigned char output[GK_DEFLATE_OUTPUT_BYTES];
} gk_deflate_piece;

typedef struct {
    // Sets the output and the CRC, on any thread. The output ends on a byte, so that the next
    // piece's can follow it. False for want of memory.
    bool (*deflate)(gk_deflate_piece *piece);
} gk_deflater;

extern GK_PLUGIN_EXPORT const gk_deflater gk_isal_deflater_1;

const gk_deflater *gk_best_deflater(void);

#endif
