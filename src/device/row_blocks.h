// The one loop over blocks of rows. A back end is opened once on as many rows as its device has
// room for, and afresh on each block of the rest in every pass. A card copies the next block
// meanwhile.
#ifndef GK_DEVICE_ROW_BLOCKS_H
#define GK_DEVICE_ROW_BLOCKS_H

#include "kernels/gpu.h"

// How rows may be cut up.
typedef struct {
    gk_gpu *gpu;        // NULL on the CPU
    size_t least_bytes; // of a block on the card, below which it is not worth using
    size_t host_rows;   // in a block on the CPU; 0 to keep them all open, paged if need be
} gk_block_limits;

// The caller fills in the rows, the limits and the way to open a back end on some of the rows. The
// members after those belong to this module, and start as zero.
typedef struct {
    gk_rows rows;
    gk_block_limits limits;
    void *(*open)(void *context, size_t first, size_t count); // NULL when there is no room
    void (*close)(void *state);
    void *context;

    void *resident; // open on the first rows; may be NULL
    size_t resident_rows;
    size_t block_rows;
    size_t passes;
    const void *pinned; // the streamed rows, where they lie or in `copy`; may be NULL
    char *copy;
} gk_row_blocks;

// False, with nothing left open, if the card has no room for even a block. There may be no rows.
bool gk_row_blocks_open(gk_row_blocks *blocks);
void gk_row_blocks_close(gk_row_blocks *blocks);

// After that failure, a limit on the card's memory that would do; 0 if none would.
size_t gk_row_blocks_least_memory(gk_row_blocks *blocks);

static inline size_t gk_streamed_rows(const gk_row_blocks *blocks) {
    return blocks->rows.count - blocks->resident_rows;
}

typedef struct {
    size_t first;
    size_t count;
    void *state;
    bool is_resident;
} gk_row_block;

// Goes through the blocks in order, from a zeroed one. A pass must go on to its end.
bool gk_next_block(gk_row_blocks *blocks, gk_row_block *block);

// These end the process if what has fitted on the card before no longer does. The second returns
// `state`.
void gk_require_room(bool is_open);
void *gk_require_block(void *state);

#endif
