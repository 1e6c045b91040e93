// Decoding gzip, by zlib or by ISA-L, which is about twice as fast and which libgk-isal.so exports.
#ifndef GK_IO_COMPRESSION_INFLATER_H
#define GK_IO_COMPRESSION_INFLATER_H

#include "runtime/plugin.h"

#include <stddef.h>
#include <stdint.h>

typedef enum {
    GK_INFLATE_GOES_ON,
    GK_INFLATE_MEMBER_ENDED, // its checksum was right, and the next step begins another member
    GK_INFLATE_DAMAGED,
    GK_INFLATE_NO_MEMORY,
} gk_inflate_status;

// A step takes what it has used off the two lengths.
typedef struct {
    const char *input;
    char *output;
    uint32_t input_length;
    uint32_t output_room;
    const char *damage;
} gk_inflate_step;

typedef struct {
    void *(*create)(void); // NULL for want of memory
    gk_inflate_status (*step)(void *state, gk_inflate_step *step);
    void (*destroy)(void *state);
    uint32_t (*crc)(uint32_t so_far, const void *bytes, size_t length);

    // Whether a whole zlib stream, with a right checksum, gave exactly `size` bytes.
    bool (*expand)(const char *stream, size_t length, char *into, size_t size);
} gk_inflater;

extern GK_PLUGIN_EXPORT const gk_inflater gk_isal_1;

const gk_inflater *gk_best_inflater(void);

#endif
