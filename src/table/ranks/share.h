// Which part of a table's files a rank reads. With at least as many files as ranks, each takes a
// run of whole files. Otherwise each takes a piece of one file, and larger files have more pieces.
#ifndef GK_TABLE_RANKS_SHARE_H
#define GK_TABLE_RANKS_SHARE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Neighbouring pieces of a file belong to neighbouring ranks.
typedef struct {
    size_t first_file;
    size_t end_file;
    size_t piece;
    size_t pieces;
} gk_share;

gk_share gk_share_of(const uint64_t *sizes, size_t files, size_t rank, size_t ranks);

// Fails unless the path is a regular file, since ranks would race for the bytes of a pipe. A path
// that does not exist is left for opening to report.
void gk_refuse_unshared_file(const char *path);

// This rank's share. Fails unless the paths are regular files.
gk_share gk_own_share(const char *const *paths, size_t count);

// Where the share's piece starts and ends, in a file of `length` rows or bytes cut into equal
// parts.
uint64_t gk_piece_start(gk_share share, uint64_t length);
uint64_t gk_piece_end(gk_share share, uint64_t length);

static inline bool gk_is_last_piece(gk_share share) {
    return share.piece + 1 == share.pieces;
}

#endif
