// Parallel sums whose bits do not depend on the threads: the items are cut into pieces of a fixed
// size, and the pieces' totals are added in order.
#ifndef GK_ALGO_TRAIN_NEWTON_CG_PIECES_H
#define GK_ALGO_TRAIN_NEWTON_CG_PIECES_H

#include <stddef.h>

typedef struct {
    double sums[3];
    double most; // the greatest of the pieces', and at least 0
} gk_totals;

typedef gk_totals gk_piece_function(const void *context, size_t begin, size_t end);

// Covers the items [0, count), each of which is `work` values or about as costly.
gk_totals gk_total_over_pieces(size_t count, size_t work, gk_piece_function *function,
                               const void *context);

#endif
