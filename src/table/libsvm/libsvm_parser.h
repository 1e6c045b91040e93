// Turns a block of LIBSVM lines into dense rows.
#ifndef GK_TABLE_LIBSVM_LIBSVM_PARSER_H
#define GK_TABLE_LIBSVM_LIBSVM_PARSER_H

#include "table/blocks.h"

// The LF that ends a line, or `end`.
static inline const char *gk_libsvm_line_end(const char *line, const char *end) {
    const char *feed = memchr(line, '\n', (size_t)(end - line));
    return feed ? feed : end;
}

// Adds the rows of blocks whose offsets count from `text`, or fails on the first fault.
void gk_parse_libsvm_blocks(gk_table_storage *storage, gk_input *input, const gk_block_list *list,
                            const char *text);

#endif
