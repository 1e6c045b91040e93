// Cuts a text file into a piece for each of the ranks that share it.
#ifndef GK_TABLE_TEXT_TEXT_PIECES_H
#define GK_TABLE_TEXT_TEXT_PIECES_H

#include "table/ranks/share.h"
#include "table/text/text_index.h"

// Limits the input's source to the records of the share's piece, and sets its line number.
void gk_narrow_to_records(gk_input *input, gk_record_file file, gk_share share);

// After reading: fails if pieces of delimited text wrote their numbers in ways that a single reader
// would not have let pass together, and gives each the decimal mark that any of them found.
void gk_reconcile_pieces(gk_input *input, gk_share share);

#endif
