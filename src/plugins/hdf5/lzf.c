#include "plugins/hdf5/lzf.h"

#include <hdf5.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { LZF_FILTER = 32000, CHUNK_BYTES_PARAMETER = 2, LONGEST_LITERAL = 32, LONG_MATCH = 7 };

// Returns the expanded length, or 0 if the bytes are not LZF. Without `into` it only measures.
// Each token is a run of literal bytes, or the length and distance of a copy of earlier ones.
static size_t expand(const uint8_t *from, const uint8_t *end, uint8_t *into) {
    size_t done = 0;
    while (from < end) {
        size_t control = *from++;
        size_t length = control < LONGEST_LITERAL ? control + 1 : control / LONGEST_LITERAL;
        size_t token_bytes = control < LONGEST_LITERAL ? length : 1 + (length == LONG_MATCH);
        if (token_bytes > (size_t)(end - from)) {
            return 0;
        }
        if (control >= LONGEST_LITERAL) {
            length += 2 + (length == LONG_MATCH ? from[0] : 0);
            size_t distance = control % LONGEST_LITERAL * 256 + from[token_bytes - 1] + 1;
            if (distance > done) {
                return 0;
            }
            for (size_t at = done; into && at < done + length; at++) {
                into[at] = into[at - distance];
            }
        } else if (into) {
            memcpy(into + done, from, length);
        }
        from += token_bytes;
        done += length;
    }
    return done;
}

// The library would read beyond a chunk that expands to less than its size, which h5py records for
// all but strings.
static size_t filter(unsigned flags, size_t parameter_count, const unsigned parameters[],
                     size_t length, size_t *capacity, void **bytes) {
    const uint8_t *from = *bytes;
    size_t expanded = flags & H5Z_FLAG_REVERSE ? expand(from, from + length, NULL) : 0;
    size_t least = parameter_count > CHUNK_BYTES_PARAMETER ? parameters[CHUNK_BYTES_PARAMETER] : 0;
    uint8_t *into = expanded > 0 && expanded >= least ? H5allocate_memory(expanded, false) : NULL;
    if (!into) {
        return 0;
    }
    expand(from, from + length, into);
    H5free_memory(*bytes);
    *bytes = into;
    return *capacity = expanded;
}

void gk_register_lzf(void) {
    static const H5Z_class2_t lzf = {.version = H5Z_CLASS_T_VERS,
                                     .id = LZF_FILTER,
                                     .decoder_present = 1,
                                     .name = "lzf",
                                     .filter = filter};
    H5Zregister(&lzf);
}
