#include "io/compression/inflater.h"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <stdlib.h>

typedef struct {
    struct inflate_state stream;
    // isal_inflate can read a header too, but forgets it if it arrives in parts.
    struct isal_gzip_header header;
    bool has_header;
} decoder;

static void begin_member(decoder *state) {
    isal_inflate_reset(&state->stream);
    isal_gzip_header_init(&state->header);
    state->stream.crc_flag = ISAL_GZIP_NO_HDR_VER;
    state->has_header = false;
}

static void *create(void) {
    decoder *state = calloc(1, sizeof *state);
    if (state) {
        isal_inflate_init(&state->stream);
        begin_member(state);
    }
    return state;
}

static gk_inflate_status take_step(void *context, gk_inflate_step *step) {
    decoder *state = context;
    struct inflate_state *stream = &state->stream;
    stream->next_in = (uint8_t *)step->input;
    stream->avail_in = step->input_length;
    stream->next_out = (uint8_t *)step->output;
    stream->avail_out = step->output_room;
    int status = state->has_header ? ISAL_DECOMP_OK : isal_read_gzip_header(stream, &state->header);
    if (status == ISAL_DECOMP_OK) {
        state->has_header = true;
        status = isal_inflate(stream);
    }
    step->input_length = stream->avail_in;
    step->output_room = stream->avail_out;
    if (status != ISAL_DECOMP_OK && status != ISAL_END_INPUT) {
        step->damage = !state->has_header                  ? "incorrect header check"
                       : status == ISAL_INCORRECT_CHECKSUM ? "incorrect data check"
                                                           : "invalid block";
        return GK_INFLATE_DAMAGED;
    }
    if (stream->block_state != ISAL_BLOCK_FINISH) {
        return GK_INFLATE_GOES_ON;
    }
    begin_member(state);
    return GK_INFLATE_MEMBER_ENDED;
}

static uint32_t crc(uint32_t so_far, const void *bytes, size_t length) {
    return crc32_gzip_refl(so_far, bytes, length);
}

static bool expand(const char *input, size_t length, char *into, size_t size) {
    struct inflate_state *stream = malloc(sizeof *stream);
    if (!stream || length > UINT32_MAX || size > UINT32_MAX) {
        free(stream);
        return false;
    }
    isal_inflate_init(stream);
    stream->crc_flag = ISAL_ZLIB;
    stream->next_in = (uint8_t *)input;
    stream->avail_in = (uint32_t)length;
    stream->next_out = (uint8_t *)into;
    stream->avail_out = (uint32_t)size;
    bool is_whole = isal_inflate(stream) == ISAL_DECOMP_OK &&
                    stream->block_state == ISAL_BLOCK_FINISH && stream->avail_out == 0;
    free(stream);
    return is_whole;
}

const gk_inflater gk_isal_1 = {create, take_step, free, crc, expand};
