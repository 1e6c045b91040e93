#include "io/compression/inflater.h"

#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS };

static void *create(void) {
    z_stream *stream = calloc(1, sizeof *stream);
    if (stream && inflateInit2(stream, GZIP_WINDOW_BITS) != Z_OK) {
        free(stream);
        return NULL;
    }
    return stream;
}

static gk_inflate_status take_step(void *state, gk_inflate_step *step) {
    z_stream *stream = state;
    stream->next_in = (const Bytef *)step->input;
    stream->avail_in = step->input_length;
    stream->next_out = (Bytef *)step->output;
    stream->avail_out = step->output_room;
    int status = inflate(stream, Z_SYNC_FLUSH);
    step->input_length = stream->avail_in;
    step->output_room = stream->avail_out;
    switch (status) {
    case Z_OK:
    case Z_BUF_ERROR:
        return GK_INFLATE_GOES_ON;
    case Z_STREAM_END:
        inflateReset(stream);
        return GK_INFLATE_MEMBER_ENDED;
    case Z_MEM_ERROR:
        return GK_INFLATE_NO_MEMORY;
    default:
        step->damage = stream->msg ? stream->msg : zError(status);
        return GK_INFLATE_DAMAGED;
    }
}

static void destroy(void *state) {
    inflateEnd(state);
    free(state);
}

static uint32_t crc(uint32_t so_far, const void *bytes, size_t length) {
    return (uint32_t)crc32_z(so_far, bytes, length);
}

static bool expand(const char *stream, size_t length, char *into, size_t size) {
    uLongf made = size;
    return uncompress((Bytef *)into, &made, (const Bytef *)stream, length) == Z_OK && made == size;
}

const gk_inflater *gk_best_inflater(void) {
    static const gk_inflater zlib = {create, take_step, destroy, crc, expand};
    const gk_inflater *isal = gk_plugin_table(GK_PLUGIN_ISAL, "gk_isal_1");
    return isal ? isal : &zlib;
}
