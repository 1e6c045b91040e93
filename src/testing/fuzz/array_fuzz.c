// Binary arrays, label files and compression. With the letter z the first file is also read
// compressed, which takes mutations past the checksums. With Y it is an HDF5 chunk in LZF.
#include "common/memory.h"
#include "plugins/hdf5/lzf.h"
#include "testing/fuzz/table_fuzzing.h"

#include <stdlib.h>
#include <string.h>
#include <zstd.h>

static bool holds(const gk_fuzz_job *job, const char *magic) {
    for (size_t file = 0; file < job->file_count; file++) {
        if (memmem(job->files[file].bytes, job->files[file].length, magic, strlen(magic))) {
            return true;
        }
    }
    return false;
}

static void compare_compressed(gk_fuzz_job job, const gk_fuzz_reading *plain) {
    gk_fuzz_bytes file = job.files[0];
    size_t room = ZSTD_compressBound(file.length) + ZSTD_compressBound(0);
    char *frames = gk_alloc(room, 1);
    size_t half = file.length / 2;
    size_t length = ZSTD_compress(frames, room, file.bytes, half, 1);
    length +=
        ZSTD_compress(frames + length, room - length, file.bytes + half, file.length - half, 1);
    job.files[0] = (gk_fuzz_bytes){frames, length};
    gk_fuzz_reading compressed = gk_fuzz_read_piped(&job);
    gk_fuzz_require_same_rows("plain and compressed", plain, &compressed);
    free(frames);
}

static void expand_lzf(gk_fuzz_bytes chunk) {
    const uint8_t *from = (const uint8_t *)chunk.bytes;
    size_t length = gk_expand_lzf(from, from + chunk.length, NULL);
    if (length > 0) {
        uint8_t *into = gk_alloc(length, 1);
        GK_FUZZ_REQUIRE(gk_expand_lzf(from, from + chunk.length, into) == length,
                        "LZF expands to another length than was measured");
        free(into);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    gk_fuzz_job job = gk_fuzz_job_of(data, size);
    if (gk_fuzz_has_letter(&job, 'Y')) {
        expand_lzf(job.files[0]);
        return 0;
    }
    bool is_compressed = holds(&job, "\x1f\x8b") || holds(&job, "\xb5\x2f\xfd") ||
                         holds(&job, "\x2a\x4d\x18") || holds(&job, "PK");
    bool is_named_text = job.read.format == GK_FORMAT_CSV || job.read.format == GK_FORMAT_LIBSVM ||
                         job.read.format == GK_FORMAT_VEC;
    bool has_magic = job.files[0].length > 0 && strchr("\x93\x1f(P_", job.files[0].bytes[0]);
    if (is_named_text || (!job.read.format && !has_magic)) {
        return 0; // text has a fuzzer of its own
    }
    gk_fuzz_reading reading = gk_fuzz_read_every_way(&job);
    // Only compression and LIBSVM's indices can make much from little.
    GK_FUZZ_REQUIRE(!reading.outcome.too_large || is_compressed ||
                        (!job.read.format && job.files[0].bytes[0] != '\x93' && holds(&job, ":")),
                    "memory was spent on what a header promised");
    if (gk_fuzz_has_letter(&job, 'z') && !is_compressed &&
        job.read.format != GK_FORMAT_SAFETENSORS) {
        compare_compressed(job, &reading);
    }
    return 0;
}
