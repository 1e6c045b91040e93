// h5py's own compression, LZF, which the HDF5 library lacks.
#ifndef GK_PLUGINS_HDF5_LZF_H
#define GK_PLUGINS_HDF5_LZF_H

#include <stdint.h>
#include <string.h>

// Returns the expanded length, or 0 if the bytes are not LZF. Without `into` it only measures.
// Each token is a run of literal bytes, or the length and distance of a copy of earlier ones. It is
// defined here so that a fuzzer can reach it without the library.
static inline size_t gk_expand_lzf(const uint8_t *from, const uint8_t *end, uint8_t *into) {
    enum { LONGEST_LITERAL = 32, LONG_MATCH = 7 };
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

// Lets the library read such datasets. If that fails, they are refused like any unknown filter's.
void gk_register_lzf(void);

#endif
