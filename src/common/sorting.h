// Sorting numbers, none of which is NaN.
#ifndef GK_COMMON_SORTING_H
#define GK_COMMON_SORTING_H

#include <stdlib.h>

static inline int gk_compare_numbers(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

static inline void gk_sort_numbers(double *values, size_t count) {
    qsort(values, count, sizeof *values, gk_compare_numbers);
}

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
