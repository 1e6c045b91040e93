// Takes a block of a fetched batch's rows into the table.
#ifndef GK_TABLE_ARROW_ARROW_BLOCKS_H
#define GK_TABLE_ARROW_ARROW_BLOCKS_H

#include "table/arrow/arrow_input.h"
#include "table/blocks.h"

// A gk_decoding's `decode`. The block's `findings` is the batch, and its `offset` a row of that.
void gk_decode_arrow_block(const gk_decoding *decoding, gk_block *block, gk_scratch *scratch);

#endif
