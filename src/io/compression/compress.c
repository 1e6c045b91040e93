#include "io/compression/compress.h"

#include "common/error.h"
#include "common/memory.h"
#include "common/sizes.h"
#include "io/compression/deflater.h"
#include "runtime/budget.h"
#include "runtime/parallel.h"
#include "runtime/relay.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <zlib.h>
#include <zstd.h>

// More threads would outrun the one that feeds them. Each holds a few pieces, or a job of zstd's.
enum { MOST_THREADS = 16, BYTES_PER_THREAD = 4 << 20, BUDGET_PARTS = 4 };
enum { ZSTD_LEVEL = 1, ZSTD_JOB_BYTES = 1 << 20 };

// A piece comes back from a relay when this many more have been posted to it.
enum { RELAY_DEPTH = 2 };

// Input is gathered into pieces of one size, which makes the result independent of the writes.
struct gk_compressor {
    gk_compressed_sink *sink;
    void *context;
    gk_deflate_piece *piece;
    size_t threads;

    ZSTD_CCtx *zstd; // NULL for gzip

    const gk_deflater *deflater;
    gk_relay *relays[MOST_THREADS]; // which take the pieces in turn, and start when they get one
    size_t posted;
    uint32_t crc;
    uint32_t length; // modulo 2^32, as gzip stores it
};

size_t gk_length_without_compression(const char *path) {
    const char *dot = strrchr(path, '.');
    bool is_compressed = dot && (strcasecmp(dot, ".gz") == 0 || strcasecmp(dot, ".zst") == 0);
    return is_compressed ? (size_t)(dot - path) : strlen(path);
}

GK_NORETURN static void fail_for_memory(void) {
    gk_fail(GK_EXIT_DEVICE, "out of memory or threads for compressing the output");
}

// With one worker or more, zstd cuts its input into the same jobs however many there are. A library
// that was built without threads refuses those settings, and works on the caller's.
static void start_zstd(gk_compressor *compressor) {
    ZSTD_CCtx *zstd = compressor->zstd = ZSTD_createCCtx();
    if (!zstd) {
        fail_for_memory();
    }
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, ZSTD_LEVEL);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_nbWorkers, (int)compressor->threads);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_jobSize, ZSTD_JOB_BYTES);
}

static void pass_to_zstd(gk_compressor *compressor) {
    gk_deflate_piece *piece = compressor->piece;
    ZSTD_inBuffer input = {piece->input, piece->length, 0};
    size_t unwritten = 0;
    do {
        ZSTD_outBuffer output = {piece->output, sizeof piece->output, 0};
        unwritten = ZSTD_compressStream2(compressor->zstd, &output, &input,
                                         piece->is_last ? ZSTD_e_end : ZSTD_e_continue);
        if (ZSTD_isError(unwritten)) {
            fail_for_memory();
        }
        compressor->sink(compressor->context, output.dst, output.pos);
    } while (piece->is_last ? unwritten > 0 : input.pos < input.size);
}

// gzip (RFC 1952) is written as pigz does it: the pieces are deflated separately, and their CRCs
// are combined. The header gives no name and no time.
static void start_gzip(gk_compressor *compressor) {
    static const char header[] = {0x1f, (char)0x8b, Z_DEFLATED, 0, 0, 0, 0, 0, 0, 3};
    compressor->deflater = gk_best_deflater();
    compressor->sink(compressor->context, header, sizeof header);
}

static void deflate_parcel(void *context, void *parcel) {
    const gk_compressor *compressor = context;
    gk_deflate_piece *piece = *(gk_deflate_piece **)parcel;
    if (piece && !compressor->deflater->deflate(piece)) {
        fail_for_memory();
    }
}

static void write_deflated(gk_compressor *compressor, const gk_deflate_piece *piece) {
    compressor->crc = (uint32_t)crc32_combine(compressor->crc, piece->crc, (z_off_t)piece->length);
    compressor->length += (uint32_t)piece->length;
    compressor->sink(compressor->context, (const char *)piece->output, piece->output_length);
}

// Posts a piece, or NULL, to the relay whose turn it is. Returns an earlier one, written, or NULL.
// Every relay is as deep, so they come back in order.
static gk_deflate_piece *exchange_piece(gk_compressor *compressor, gk_deflate_piece *piece) {
    gk_relay **relay = &compressor->relays[compressor->posted++ % compressor->threads];
    if (!*relay && piece) {
        *relay = gk_relay_start(sizeof(void *), deflate_parcel, compressor);
    }
    if (*relay) {
        gk_relay_post(*relay, &piece);
    }
    if (piece) {
        write_deflated(compressor, piece);
    }
    return piece;
}

// The last piece is the caller's, so a small file starts no thread.
static void finish_gzip(gk_compressor *compressor) {
    deflate_parcel(compressor, &compressor->piece);
    for (size_t turn = 0; turn < RELAY_DEPTH * compressor->threads; turn++) {
        free(exchange_piece(compressor, NULL));
    }
    for (size_t at = 0; at < compressor->threads && compressor->relays[at]; at++) {
        gk_relay_finish(compressor->relays[at], NULL);
    }
    write_deflated(compressor, compressor->piece);
    char trailer[8];
    for (size_t at = 0; at < 4; at++) {
        trailer[at] = (char)(compressor->crc >> 8 * at);
        trailer[4 + at] = (char)(compressor->length >> 8 * at);
    }
    compressor->sink(compressor->context, trailer, sizeof trailer);
}

static void begin_piece(gk_compressor *compressor, gk_deflate_piece *spare) {
    compressor->piece = spare ? spare : gk_alloc(1, sizeof *spare);
    compressor->piece->length = 0;
    compressor->piece->is_last = false;
}

gk_compressor *gk_compressor_open(const char *path, gk_compressed_sink *sink, void *context) {
    const char *suffix = path + gk_length_without_compression(path);
    if (!*suffix) {
        return NULL;
    }
    gk_compressor *compressor = gk_alloc_zeroed(1, sizeof *compressor);
    compressor->sink = sink;
    compressor->context = context;
    size_t affordable = gk_memory_budget() / BUDGET_PARTS / BYTES_PER_THREAD;
    compressor->threads = gk_clamp(gk_least(gk_thread_count(), affordable), 1, MOST_THREADS);
    begin_piece(compressor, NULL);
    if (strcasecmp(suffix, ".zst") == 0) {
        start_zstd(compressor);
    } else {
        start_gzip(compressor);
    }
    return compressor;
}

// A full piece waits for one more byte, so that the last is never empty. If it were, whether zstd
// ended with an empty block would depend on the timing of its threads.
void gk_compressor_write(gk_compressor *compressor, const char *bytes, size_t length) {
    while (length > 0) {
        if (compressor->piece->length == GK_DEFLATE_INPUT_BYTES && compressor->zstd) {
            pass_to_zstd(compressor);
            begin_piece(compressor, compressor->piece);
        } else if (compressor->piece->length == GK_DEFLATE_INPUT_BYTES) {
            begin_piece(compressor, exchange_piece(compressor, compressor->piece));
        }
        gk_deflate_piece *piece = compressor->piece;
        size_t taken = gk_least(length, GK_DEFLATE_INPUT_BYTES - piece->length);
        memcpy(piece->input + piece->length, bytes, taken);
        piece->length += taken;
        bytes += taken;
        length -= taken;
    }
}

void gk_compressor_close(gk_compressor *compressor) {
    compressor->piece->is_last = true;
    if (compressor->zstd) {
        pass_to_zstd(compressor);
        ZSTD_freeCCtx(compressor->zstd);
    } else {
        finish_gzip(compressor);
    }
    free(compressor->piece);
    free(compressor);
}
