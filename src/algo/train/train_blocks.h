// Training over blocks of rows and over ranks. It stands in for a back end, and adds up the loss
// and the gradient that the real one finds for each block. The solver's vectors are then on the
// host.
#ifndef GK_ALGO_TRAIN_TRAIN_BLOCKS_H
#define GK_ALGO_TRAIN_TRAIN_BLOCKS_H

#include "device/row_blocks.h"
#include "kernels/logreg.h"

typedef struct {
    gk_logreg_kernel kernel; // for `state`; it cannot open another
    void *state;
    size_t streamed_rows;
} gk_logreg_stand_in;

// Every rank must call it, and the kernel's operations. If any has no room on its card it returns
// false, and that rank gives what gk_row_blocks_least_memory does.
bool gk_logreg_stand_in_open(gk_logreg_stand_in *opened, const gk_logreg_problem *problem,
                             const gk_logreg_kernel *back_end, gk_block_limits limits,
                             size_t *needed);

#endif
