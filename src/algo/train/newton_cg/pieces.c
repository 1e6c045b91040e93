#include "algo/train/newton_cg/pieces.h"

#include "common/memory.h"
#include "common/sizes.h"
#include "runtime/parallel.h"

#include <math.h>
#include <stdlib.h>

enum { PIECE_WORK = 1 << 14 };

typedef struct {
    size_t count;
    size_t size;
    gk_piece_function *function;
    const void *context;
    gk_totals *totals;
} summing;

static void run_piece(void *context, size_t piece, size_t worker) {
    (void)worker;
    const summing *job = context;
    job->totals[piece] = job->function(job->context, piece * job->size,
                                       gk_least((piece + 1) * job->size, job->count));
}

gk_totals gk_total_over_pieces(size_t count, size_t work, gk_piece_function *function,
                               const void *context) {
    size_t size = PIECE_WORK / work + 1;
    size_t pieces = gk_ceil_div(count, size);
    summing job = {count, size, function, context, gk_alloc(pieces + 1, sizeof(gk_totals))};
    gk_parallel_for(pieces, run_piece, &job);
    gk_totals all = {{0}, 0};
    for (size_t piece = 0; piece < pieces; piece++) {
        for (size_t at = 0; at < sizeof all.sums / sizeof *all.sums; at++) {
            all.sums[at] += job.totals[piece].sums[at];
        }
        all.most = fmax(all.most, job.totals[piece].most);
    }
    free(job.totals);
    return all;
}
