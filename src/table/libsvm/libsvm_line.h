// The grammar of one line of LIBSVM text: `label [qid:N] index:value ... [# comment]`.
#ifndef GK_TABLE_LIBSVM_LIBSVM_LINE_H
#define GK_TABLE_LIBSVM_LIBSVM_LINE_H

#include "io/buffer.h"

#include <stdbool.h>
#include <stddef.h>

#define GK_LIBSVM_MOST_INDEX ((size_t)1 << 31)

typedef struct {
    const char *start;
    const char *end;
} gk_libsvm_field;

typedef struct {
    gk_libsvm_field field;
    const char *value; // runs to the end of the field
    size_t index;
} gk_libsvm_pair;

typedef struct {
    gk_libsvm_field label;
    const gk_libsvm_pair *pairs; // by rising index
    size_t pair_count;
    const char *problem; // NULL, or what is wrong with `culprit`
    gk_libsvm_field culprit;
} gk_libsvm_row;

// Whether a line holds more than spaces and a comment.
bool gk_libsvm_has_row(const char *line, const char *end);

// Splits a line that has a row, leaving the values as text. The pairs live in `room`.
gk_libsvm_row gk_libsvm_split(const char *line, const char *end, gk_buffer *room);

// Whether a line is more likely LIBSVM than delimited text. It may still be faulty.
bool gk_is_libsvm_line(const char *line, const char *end);

// A row of zeros looks like this, and so does a row of a table with one column.
bool gk_is_lone_number(const char *line, const char *end);

#endif
