#include "table/columns/na_values.h"

#include "common/memory.h"
#include "common/number.h"

#include <math.h>
#include <string.h>
#include <strings.h>

// Steps to the next entry of a list, which starts at *entry and is *length long. False at the end.
static bool next_entry(const char **rest, const char **entry, size_t *length) {
    *entry = *rest + strspn(*rest, ", ");
    *length = strcspn(*entry, ",");
    *rest = *entry + *length;
    while (*length > 0 && (*entry)[*length - 1] == ' ') {
        --*length;
    }
    return *length > 0;
}

// Every label and category comes this way, so it compares only with the spellings of its length.
static bool is_usual(const char *text, size_t length) {
    switch (length) {
    case 1:
        return *text == '?';
    case 2:
        return (text[0] == '\\' || (text[0] | ' ') == 'n') &&
               (text[1] | ' ') == (text[0] == '\\' ? 'n' : 'a');
    case 3:
        return (*text | ' ') == 'n' &&
               (strncasecmp(text, "N/A", 3) == 0 || strncasecmp(text, "NaN", 3) == 0);
    case 4:
        return strncasecmp(text, *text == '#' ? "#N/A" : "null", 4) == 0;
    default:
        return length == 0;
    }
}

bool gk_is_na(const char *list, const char *text, size_t length) {
    if (!list) {
        return is_usual(text, length);
    }
    const char *entry = NULL;
    for (size_t entry_length = 0; next_entry(&list, &entry, &entry_length);) {
        if (entry_length == length && strncasecmp(entry, text, length) == 0) {
            return true;
        }
    }
    return length == 0;
}

double *gk_na_numbers(const char *list, size_t *count) {
    double *numbers = gk_alloc(list ? strlen(list) : 0, sizeof *numbers);
    *count = 0;
    const char *entry = NULL;
    for (size_t length = 0; list && next_entry(&list, &entry, &length);) {
        *count += gk_parse_number(entry, length, &numbers[*count]) && isfinite(numbers[*count]);
    }
    return numbers;
}
