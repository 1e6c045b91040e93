// Arithmetic on counts that cannot overflow.
#ifndef GK_COMMON_SIZES_H
#define GK_COMMON_SIZES_H

#include "common/portable.h"

#include <stddef.h>

GK_INLINE size_t gk_least(size_t a, size_t b) {
    return a < b ? a : b;
}

GK_INLINE size_t gk_most(size_t a, size_t b) {
    return a > b ? a : b;
}

// `least` wins if it is above `most`.
GK_INLINE size_t gk_clamp(size_t count, size_t least, size_t most) {
    return gk_most(gk_least(count, most), least);
}

GK_INLINE size_t gk_ceil_div(size_t count, size_t step) {
    return count / step + (count % step != 0);
}

#endif
