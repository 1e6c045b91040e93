// The median of a small sample.
#ifndef GK_COMMON_MEDIAN_H
#define GK_COMMON_MEDIAN_H

#include <stddef.h>

// Sorts the values by insertion, and returns the upper median, or 0 if there are none.
static inline double gk_median_of_few(double *values, size_t count) {
    for (size_t next = 1; next < count; next++) {
        double value = values[next];
        size_t at = next;
        for (; at > 0 && values[at - 1] > value; at--) {
            values[at] = values[at - 1];
        }
        values[at] = value;
    }
    return count > 0 ? values[count / 2] : 0;
}

#endif
