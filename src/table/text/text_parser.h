// Turns a block of whole records into rows of the table.
#ifndef GK_TABLE_TEXT_TEXT_PARSER_H
#define GK_TABLE_TEXT_TEXT_PARSER_H

#include "table/blocks.h"

// The text lies in a gk_buffer, for its padding. Stops at the first fault, which it leaves in the
// block.
void gk_parse_text_block(gk_table_storage *storage, const gk_input *input, const char *text,
                         gk_block *block, gk_scratch *scratch);

#endif
