#include "io/compression/checksum.h"

#include "common/memory.h"
#include "common/sizes.h"
#include "io/compression/inflater.h"
#include "runtime/parallel.h"

#include <stdlib.h>
#include <zlib.h>

// A task reads its piece a part at a time, so that the bytes are still in the cache when summed.
enum { PIECE_BYTES = 4 << 20, PART_BYTES = 128 << 10 };

typedef struct {
    uint32_t crc;
    size_t length;
    gk_fault fault;
} piece;

typedef struct {
    const gk_source *source;
    const gk_inflater *library;
    piece *pieces;
} summing;

static void sum_piece(void *context, size_t task, size_t worker) {
    (void)worker;
    const summing *job = context;
    piece *own = &job->pieces[task];
    uint64_t start = gk_source_offset(job->source) + task * PIECE_BYTES;
    own->length = gk_least(PIECE_BYTES, job->source->size - start);
    char *bytes = gk_alloc(PART_BYTES, 1);
    for (size_t done = 0; done < own->length && !own->fault.message; done += PART_BYTES) {
        size_t length = gk_least(PART_BYTES, own->length - done);
        own->fault = gk_source_read_at(job->source, bytes, length, start + done);
        own->crc = job->library->crc(own->crc, bytes, own->fault.message ? 0 : length);
    }
    free(bytes);
}

uint32_t gk_crc_of_rest(const gk_source *source) {
    size_t count = gk_ceil_div(source->size - gk_source_offset(source), PIECE_BYTES);
    summing job = {source, gk_best_inflater(), gk_alloc_zeroed(count, sizeof(piece))};
    gk_parallel_for(count, sum_piece, &job);
    uLong crc = 0;
    for (size_t at = 0; at < count; at++) {
        gk_fault_raise(&job.pieces[at].fault);
        crc = crc32_combine(crc, job.pieces[at].crc, (z_off_t)job.pieces[at].length);
    }
    free(job.pieces);
    return (uint32_t)crc;
}
