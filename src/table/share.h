// Which part of a table's files a rank reads. With at least as many files as ranks, each takes a
// run of whole files. Otherwise each takes a piece of one file, and larger files have more pieces.
#ifndef GK_TABLE_SHARE_H
#define GK_TABLE_SHARE_H

#include "table/input.h"

// Neighbouring pieces of a file belong to neighbouring ranks.
typedef struct {
    size_t first_file;
    size_t end_file;
    size_t piece;
    size_t pieces;
} gk_share;

gk_share gk_share_of(const uint64_t *sizes, size_t files, size_t rank, size_t ranks);

// Ranks would race for the bytes of a pipe. A path that does not exist passes.
void gk_refuse_unshared_file(const char *path);

// This rank's. Fails unless the paths are regular files.
gk_share gk_own_share(const char *const *paths, size_t count);

// Narrows an input whose header has been read to the share's piece. A file that cannot be cut,
// because it is compressed, small, UTF-16 or stored by column, is all the first piece's. Returns
// whether there is anything to read.
bool gk_narrow_to_piece(gk_input *input, gk_share share);

// After reading: fails if pieces of delimited text wrote their numbers in ways that a single reader
// would not have let pass together, and gives each the decimal mark that any of them found.
void gk_reconcile_pieces(gk_input *input, gk_share share);

#endif
