#include "common/memory.h"
#include "common/sizes.h"
#include "io/buffer.h"
#include "io/compression/compress.h"
#include "io/compression/deflater.h"
#include "runtime/parallel.h"
#include "testing/testing.h"

#include <zlib.h>
#include <zstd.h>

enum { PIECE = GK_DEFLATE_INPUT_BYTES, LONGEST = 12 * PIECE + 1 };

static char *original;

static void collect(void *buffer, const char *bytes, size_t length) {
    gk_buffer_add(buffer, bytes, length);
}

static gk_buffer compressed(const char *path, size_t length, size_t threads, size_t longest_write) {
    gk_test_random random = {threads};
    gk_buffer result = {0};
    gk_set_thread_count(threads);
    gk_compressor *compressor = gk_compressor_open(path, collect, &result);
    for (size_t done = 0, taken = 0; done < length; done += taken) {
        taken = gk_least(gk_test_below(&random, longest_write + 1), length - done);
        gk_compressor_write(compressor, original + done, taken);
    }
    gk_compressor_close(compressor);
    return result;
}

// Each returns the length of the contents, or SIZE_MAX unless the input is one member or frame.
static size_t decode_gzip(const gk_buffer *input, char *into) {
    z_stream stream = {.next_in = (Bytef *)input->bytes, .avail_in = (uInt)input->length};
    stream.next_out = (Bytef *)into;
    stream.avail_out = LONGEST;
    bool is_whole = inflateInit2(&stream, 16 + MAX_WBITS) == Z_OK &&
                    inflate(&stream, Z_FINISH) == Z_STREAM_END && stream.avail_in == 0;
    inflateEnd(&stream);
    return is_whole ? stream.total_out : SIZE_MAX;
}

static size_t decode_zstd(const gk_buffer *input, char *into) {
    return ZSTD_findFrameCompressedSize(input->bytes, input->length) == input->length
               ? ZSTD_decompress(into, LONGEST, input->bytes, input->length)
               : SIZE_MAX;
}

static void check_lengths(const char *path, size_t (*decode)(const gk_buffer *, char *)) {
    static const size_t lengths[] = {0, 1, PIECE - 1, PIECE, PIECE + 1, LONGEST - 1, LONGEST};
    char *decoded = gk_alloc(LONGEST, 1);
    for (size_t at = 0; at < sizeof lengths / sizeof *lengths; at++) {
        size_t length = lengths[at];
        gk_test_context("%zu bytes", length);
        gk_buffer first = compressed(path, length, 1, LONGEST);
        GK_CHECK(decode(&first, decoded) == length && memcmp(decoded, original, length) == 0);
        GK_CHECK(length < LONGEST || first.length < length * 3 / 4);
        for (size_t threads = 2; threads < 30; threads = threads * 3 - 1) {
            gk_buffer other = compressed(path, length, threads, 1000 * threads);
            GK_CHECK(other.length == first.length &&
                     memcmp(other.bytes, first.bytes, first.length) == 0);
            gk_buffer_release(&other);
        }
        gk_buffer_release(&first);
    }
    free(decoded);
}

static void gzip_is_one_member_whatever_the_threads_and_writes(void) {
    check_lengths("rows.csv.GZ", decode_gzip);
}

static void zstd_is_one_frame_whatever_the_threads_and_writes(void) {
    check_lengths("rows.zst", decode_zstd);
}

static void other_names_are_not_compressed(void) {
    static const char *const names[] = {"gz", "a.gz.csv", "a.gz/b", "a.tgz", ""};
    for (size_t at = 0; at < sizeof names / sizeof *names; at++) {
        GK_CHECK(!gk_compressor_open(names[at], collect, NULL));
    }
}

int main(void) {
    // Pieces of noise, which does not compress, of digits and of zeros.
    gk_test_random random = {1};
    original = gk_alloc(LONGEST, 1);
    for (size_t at = 0; at < LONGEST; at++) {
        size_t kind = at / PIECE % 3;
        uint64_t bits = gk_test_bits(&random);
        original[at] = (char)(kind == 0 ? bits : kind == 1 ? '0' + bits % 10 : 0);
    }
    GK_RUN(gzip_is_one_member_whatever_the_threads_and_writes);
    GK_RUN(zstd_is_one_frame_whatever_the_threads_and_writes);
    GK_RUN(other_names_are_not_compressed);
    free(original);
    return gk_test_finish();
}
