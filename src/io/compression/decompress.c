#include "io/compression/decompress.h"

#include "common/memory.h"
#include "common/sizes.h"
#include "io/compression/inflater.h"

#include <stdlib.h>
#include <zstd.h>
#include <zstd_errors.h>

typedef struct {
    const gk_inflater *inflater;
    void *gzip;
    ZSTD_DStream *zstd; // NULL for gzip
    bool inside_member; // files may be several members or frames, end to end
} decoder;

static void break_damaged(gk_source *source, const char *kind, const char *reason) {
    gk_source_break(source, gk_data_fault(gk_format_text("%s: the %s data is damaged: %s",
                                                         source->name, kind, reason)));
}

GK_NORETURN static void fail_for_memory(const gk_source *source) {
    gk_fail(GK_EXIT_DEVICE, "out of memory: cannot decompress %s", source->name);
}

static size_t step_gzip(gk_source *source, char *into, size_t room) {
    decoder *state = source->state;
    gk_source *inner = source->inner;
    // Tapes and some archivers pad with zeros.
    while (!state->inside_member && gk_source_available(inner) && !*gk_source_bytes(inner)) {
        gk_source_consume(inner, 1);
    }
    size_t available = gk_source_available(inner);
    if (!state->inside_member && available == 0) {
        return 0;
    }
    available = gk_least(available, UINT32_MAX);
    gk_inflate_step step = {gk_source_bytes(inner), .input_length = (uint32_t)available,
                            .output_room = (uint32_t)room};
    step.output = into;
    gk_inflate_status status = state->inflater->step(state->gzip, &step);
    gk_source_consume(inner, available - step.input_length);
    state->inside_member = status != GK_INFLATE_MEMBER_ENDED;
    if (status == GK_INFLATE_NO_MEMORY) {
        fail_for_memory(source);
    } else if (status == GK_INFLATE_DAMAGED) {
        break_damaged(source, "gzip", step.damage);
    }
    return room - step.output_room;
}

static size_t step_zstd(gk_source *source, char *into, size_t room) {
    decoder *state = source->state;
    ZSTD_inBuffer input = {gk_source_bytes(source->inner), gk_source_available(source->inner), 0};
    if (!state->inside_member && input.size == 0) {
        return 0;
    }
    ZSTD_outBuffer output = {.size = room};
    output.dst = into;
    size_t status = ZSTD_decompressStream(state->zstd, &output, &input);
    gk_source_consume(source->inner, input.pos);
    state->inside_member = status != 0;
    if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation) {
        fail_for_memory(source);
    } else if (ZSTD_isError(status)) {
        break_damaged(source, "zstd", ZSTD_getErrorName(status));
    }
    return output.pos;
}

static size_t produce(gk_source *source, char *into, size_t room, bool wait) {
    const decoder *state = source->state;
    gk_source *inner = source->inner;
    for (;;) {
        size_t length = state->zstd ? step_zstd(source, into, room) : step_gzip(source, into, room);
        if (length > 0 || source->ended) {
            return length;
        }
        if (gk_source_available(inner) == 0 && !gk_source_fill(inner, wait)) {
            break;
        }
    }
    if (inner->ended && state->inside_member) {
        gk_source_break(source, gk_data_fault(gk_format_text("%s: the compressed data is cut off",
                                                             source->name)));
    } else if (inner->ended) {
        gk_source_break(source, (gk_fault){0});
    }
    return 0;
}

static void release_decoder(void *context) {
    decoder *state = context;
    if (state->zstd) {
        ZSTD_freeDStream(state->zstd);
    } else {
        state->inflater->destroy(state->gzip);
    }
    free(state);
}

// There are sixteen magic numbers, which differ in the low bits of their first byte.
static bool starts_with_skippable_frame(gk_source *source) {
    if (!gk_source_want(source, 1)) {
        return false;
    }
    const char magic[] = {(char)(0x50 | (*gk_source_bytes(source) & 0x0F)), 0x2A, 0x4D, 0x18};
    return gk_source_starts_with(source, magic, sizeof magic);
}

gk_source *gk_decompressed(gk_source *source) {
    bool gzip = gk_source_starts_with(source, "\x1f\x8b\x08", 3);
    bool zstd =
        gk_source_starts_with(source, "\x28\xb5\x2f\xfd", 4) || starts_with_skippable_frame(source);
    if (!gzip && !zstd) {
        return source;
    }
    decoder *state = gk_alloc_zeroed(1, sizeof *state);
    state->zstd = zstd ? ZSTD_createDStream() : NULL;
    state->inflater = gzip ? gk_best_inflater() : NULL;
    state->gzip = gzip ? state->inflater->create() : NULL;
    if (!state->zstd && !state->gzip) {
        fail_for_memory(source);
    }
    if (zstd) { // accept what zstd --long writes
        ZSTD_DCtx_setParameter(state->zstd, ZSTD_d_windowLogMax,
                               ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
    }
    return gk_source_filter(source, produce, state, release_decoder);
}
