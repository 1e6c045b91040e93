// The type of an array's elements, as they lie in its file.
#ifndef GK_TABLE_ARRAY_ELEMENT_TYPE_H
#define GK_TABLE_ARRAY_ELEMENT_TYPE_H

#include <stdbool.h>
#include <stddef.h>

#define GK_BFLOAT_KIND 'E' // bfloat16, for which NumPy has no letter

typedef struct {
    size_t size;
    char kind;    // as NumPy's: 'f', 'i', 'u', 'b', or the strings 'S' and 'U'
    bool swapped; // from this machine's byte order
} gk_element_type;

static inline bool gk_is_big_endian(void) {
    return __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
}

#endif
