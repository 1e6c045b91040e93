#include "io/compression/deflater.h"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <stdlib.h>

typedef struct {
    struct isal_zstream stream;
    uint8_t tables[ISAL_DEF_LVL1_DEFAULT];
} encoder;

static bool deflate_piece(gk_deflate_piece *piece) {
    encoder *state = calloc(1, sizeof *state);
    if (!state) {
        return false;
    }
    struct isal_zstream *stream = &state->stream;
    isal_deflate_stateless_init(stream);
    stream->level = 1;
    stream->level_buf = state->tables;
    stream->level_buf_size = sizeof state->tables;
    stream->flush = piece->is_last ? NO_FLUSH : FULL_FLUSH;
    stream->end_of_stream = piece->is_last;
    stream->next_in = piece->input;
    stream->avail_in = (uint32_t)piece->length;
    stream->next_out = piece->output;
    stream->avail_out = sizeof piece->output;
    bool is_done = isal_deflate_stateless(stream) == COMP_OK;
    piece->output_length = sizeof piece->output - stream->avail_out;
    piece->crc = crc32_gzip_refl(0, piece->input, piece->length);
    free(state);
    return is_done;
}

const gk_deflater gk_isal_deflater_1 = {deflate_piece};
