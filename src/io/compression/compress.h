// Writes gzip or zstd on several threads. The result is one member or frame, since some programs
// read only the first, and it depends neither on the threads nor on how the writes were divided.
#ifndef GK_IO_COMPRESSION_COMPRESS_H
#define GK_IO_COMPRESSION_COMPRESS_H

#include <stddef.h>

// The length of the path without the .gz or .zst, in either case, that it may end in.
size_t gk_length_without_compression(const char *path);

typedef struct gk_compressor gk_compressor;

// Takes compressed bytes, on the thread that called one of the functions below.
typedef void gk_compressed_sink(void *context, const char *bytes, size_t length);

// For the compression that the path names; NULL if it names none.
gk_compressor *gk_compressor_open(const char *path, gk_compressed_sink *sink, void *context);

void gk_compressor_write(gk_compressor *compressor, const char *bytes, size_t length);
void gk_compressor_close(gk_compressor *compressor);

#endif
