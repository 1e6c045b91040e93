#include "io/compression/deflater.h"

#include <zlib.h>

static bool deflate_by_zlib(gk_deflate_piece *piece) {
    enum { MEMORY_LEVEL = 8 };
    z_stream stream = {.next_in = piece->input,
                       .avail_in = (uInt)piece->length,
                       .next_out = piece->output,
                       .avail_out = sizeof piece->output};
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK) {
        return false;
    }
    deflate(&stream, piece->is_last ? Z_FINISH : Z_SYNC_FLUSH);
    deflateEnd(&stream);
    piece->output_length = sizeof piece->output - stream.avail_out;
    piece->crc = (uint32_t)crc32_z(0, piece->input, piece->length);
    return stream.avail_out > 0;
}

const gk_deflater *gk_best_deflater(void) {
    static const gk_deflater zlib = {deflate_by_zlib};
    const gk_deflater *isal = gk_plugin_table(GK_PLUGIN_ISAL, "gk_isal_deflater_1");
    return isal ? isal : &zlib;
}
