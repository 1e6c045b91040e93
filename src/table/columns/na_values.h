// The spellings of a missing value: those that --na-values lists, or else the usual ones. Letter
// case is ignored, and empty text is always missing.
#ifndef GK_TABLE_COLUMNS_NA_VALUES_H
#define GK_TABLE_COLUMNS_NA_VALUES_H

#include <stdbool.h>
#include <stddef.h>

// `list` is separated by commas, and is NULL for the usual spellings.
bool gk_is_na(const char *list, const char *text, size_t length);

static inline bool gk_is_usual_na(const char *text, size_t length) {
    return gk_is_na(NULL, text, length);
}

// The entries of a list that are numbers, such as -999. Release them with free().
double *gk_na_numbers(const char *list, size_t *count);

#endif
