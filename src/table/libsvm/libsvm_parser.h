// Turns a block of LIBSVM lines into rows, dense or sparse.
#ifndef GK_TABLE_LIBSVM_LIBSVM_PARSER_H
#define GK_TABLE_LIBSVM_LIBSVM_PARSER_H

#include "table/blocks.h"

// What a table's files have shown so far.
typedef struct {
    size_t rows;
    size_t pairs;
    size_t index_end; // one more than the highest index
    bool has_zero;
} gk_libsvm_extent;

// The state of a LIBSVM file.
typedef struct {
    gk_libsvm_extent extent; // only the first file's is used
    size_t base;             // the index of the column after the label: 0 or 1
    size_t width;            // how many indices have a column; SIZE_MAX until all are read
    bool is_sparse;
    bool warned_of_width;
} gk_libsvm_input;

static inline gk_libsvm_input *gk_libsvm_of(const gk_input *input) {
    return input->state;
}

// The LF that ends a line, or `end`.
static inline const char *gk_libsvm_line_end(const char *line, const char *end) {
    const char *feed = memchr(line, '\n', (size_t)(end - line));
    return feed ? feed : end;
}

// Adds the rows of blocks whose offsets count from `text`, or fails on the first fault.
void gk_parse_libsvm_blocks(gk_table_storage *storage, gk_input *input, const gk_block_list *list,
                            const char *text);

#endif
