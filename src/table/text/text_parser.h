// Turns a block of whole records into rows of the table.
#ifndef GK_TABLE_TEXT_TEXT_PARSER_H
#define GK_TABLE_TEXT_TEXT_PARSER_H

#include "table/blocks.h"

typedef struct {
    size_t column;
    uint32_t unit;
} gk_unit_change;

// A block's `findings`: what it took from its own rows, though the blocks before it, which are
// parsed at the same time, may yet settle otherwise.
typedef struct {
    bool is_next;             // set by the caller if every block before it has been settled
    size_t empty_row_line;    // the line of the first row of empty cells, or 0
    char decimal;             // the first mark in a file whose mark was not yet known
    bool decimal_is_doubtful; // it might separate thousands
    gk_unit_change *units;
    size_t unit_count;
    size_t unit_capacity;
} gk_text_findings;

// The text lies in a gk_buffer, for its padding. Stops at the first fault, which it leaves in the
// block.
void gk_parse_text_block(gk_table_storage *storage, const gk_input *input, const char *text,
                         gk_block *block, gk_scratch *scratch);

#endif
